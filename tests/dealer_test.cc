// Dealing levels, with actors that are only lists of levels.
#include "learner/dealer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "common/random.h"

namespace springbok {
namespace {

class Table {
 public:
  explicit Table(int levels) : dealer_(levels), levels_(levels) {}

  Dealer& dealer() { return dealer_; }
  int moves() const { return moves_; }

  // It plays in one of every `slowness` rounds.
  void Join(const std::string& name, int first_level, int environments, int slowness = 1) {
    Actor& actor = actors_[name] = {.slowness = slowness};
    for (int i = 0; i < environments; ++i) actor.levels.push_back((first_level + i) % levels_);
    EXPECT_TRUE(dealer_.Seat(name, actor.levels));
  }
  void Leave(const std::string& name) {
    actors_.erase(name);
    dealer_.Leave(name);
  }

  // Rollouts of 100 steps. Returns each level's steps, as a multiple of an equal share.
  std::vector<double> Play(int rounds, double chance_of_an_end = 0.1) {
    std::vector<double> steps(levels_);
    for (int round = 0; round < rounds; ++round) {
      for (auto& [name, actor] : actors_) {
        if (round % actor.slowness != 0) continue;
        std::set<int> ended;
        for (int i = 0; const int level : actor.levels) {
          ++steps[level];
          if (random_.Uniform() < chance_of_an_end) ended.insert(i);
          ++i;
        }
        const std::vector<int32_t> dealt = dealer_.Deal(name, 100, true, ended);
        for (int i = 0; i < std::ssize(dealt); ++i) {
          if (std::exchange(actor.levels[i], dealt[i]) == dealt[i]) continue;
          EXPECT_TRUE(ended.contains(i) || chance_of_an_end == 0) << "a game was cut short";
          ++moves_;
        }
      }
    }
    const double mean = std::reduce(steps.begin(), steps.end()) / levels_;
    for (double& share : steps) share /= mean;
    return steps;
  }

 private:
  struct Actor {
    std::vector<int32_t> levels;
    int slowness = 1;
  };

  Dealer dealer_;
  int levels_;
  std::map<std::string, Actor> actors_;
  Random random_{1};
  int moves_ = 0;
};

auto AllNear(double tolerance) { return testing::Each(testing::DoubleNear(1, tolerance)); }

TEST(DealerTest, TooFewEnvironmentsTakeTurns) {
  for (const auto [levels, environments] : {std::pair(57, 32), {57, 4}, {3, 1}, {30, 29}}) {
    Table table(levels);
    table.Join("a", 0, environments);
    EXPECT_THAT(table.Play(5000), AllNear(0.25)) << levels << " on " << environments;
    EXPECT_LE(table.moves(), levels + int64_t{5000} * 100 * environments / Dealer::kTurnSteps);
  }
}

TEST(DealerTest, AnEvenDealIsLeftAlone) {
  Table table(30);
  for (int actor = 0; actor < 8; ++actor) table.Join(std::to_string(actor), 8 * actor, 8);
  table.Play(2000);
  EXPECT_EQ(table.moves(), 0);
}

TEST(DealerTest, LevelsFollowActorsThatComeAndGo) {
  Table table(8);
  table.Join("a", 0, 4);
  table.Join("b", 4, 4);
  table.Play(100);
  table.Leave("b");
  EXPECT_THAT(table.Play(2000), AllNear(0.25));
  table.Join("c", 0, 4);
  table.Play(200);
  const int settled = table.moves();
  EXPECT_THAT(table.Play(1000), AllNear(1e-9));
  EXPECT_EQ(table.moves(), settled);
}

TEST(DealerTest, OthersTakeUpTheLevelsOfASlowActor) {
  for (const int environments : {1, 8}) {
    Table table(2 * environments);
    table.Join("fast", 0, environments);
    table.Join("slow", environments, environments, /*slowness=*/1000);
    table.Play(1000);
    EXPECT_THAT(table.Play(1000), testing::Each(testing::Gt(0.3))) << environments;
  }
}

TEST(DealerTest, GamesThatNeverEndTakeTurnsToo) {
  Table table(2);
  table.Join("a", 0, 1);
  EXPECT_THAT(table.Play(6000, 0), AllNear(0.1));
}

TEST(DealerTest, AnActorIsNotDealtWhatItCannotLoad) {
  Table table(3);
  table.Join("a", 0, 1);
  table.dealer().Withhold("a", 1);
  EXPECT_THAT(table.Play(2000), testing::ElementsAre(testing::Gt(1), 0, testing::Gt(1)));
  EXPECT_FALSE(table.dealer().Seat("b", std::vector{3}));
}

}  // namespace
}  // namespace springbok
