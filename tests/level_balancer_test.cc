// Balancing levels, with actors that are only lists of levels.
#include "learner/intake/level_balancer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "common/random.h"

namespace springbok {
namespace {

class Cluster {
 public:
  explicit Cluster(int levels) : balancer_(levels), levels_(levels) {}

  LevelBalancer& balancer() { return balancer_; }
  int moves() const { return moves_; }

  // It plays in one of every `slowness` rounds.
  void Join(const std::string& name, int first_level, int environments, int slowness = 1) {
    Actor& actor = actors_[name] = {.slowness = slowness};
    for (int i = 0; i < environments; ++i) actor.levels.push_back((first_level + i) % levels_);
    EXPECT_TRUE(balancer_.SetLevels(name, actor.levels));
  }
  void Leave(const std::string& name) {
    actors_.erase(name);
    balancer_.Leave(name);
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
        const std::vector<int32_t> assigned = balancer_.Rebalance(name, 100, true, ended);
        for (int i = 0; i < std::ssize(assigned); ++i) {
          if (std::exchange(actor.levels[i], assigned[i]) == assigned[i]) continue;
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

  LevelBalancer balancer_;
  int levels_;
  std::map<std::string, Actor> actors_;
  Random random_{1};
  int moves_ = 0;
};

auto AllNear(double tolerance) { return testing::Each(testing::DoubleNear(1, tolerance)); }

TEST(LevelBalancerTest, TooFewEnvironmentsTakeTurns) {
  for (const auto [levels, environments] : {std::pair(57, 32), {57, 4}, {3, 1}, {30, 29}}) {
    Cluster cluster(levels);
    cluster.Join("a", 0, environments);
    EXPECT_THAT(cluster.Play(5000), AllNear(0.25)) << levels << " on " << environments;
    EXPECT_LE(cluster.moves(),
              levels + int64_t{5000} * 100 * environments / LevelBalancer::kTurnSteps);
  }
}

TEST(LevelBalancerTest, AnEvenDealIsLeftAlone) {
  Cluster cluster(30);
  for (int actor = 0; actor < 8; ++actor) cluster.Join(std::to_string(actor), 8 * actor, 8);
  cluster.Play(2000);
  EXPECT_EQ(cluster.moves(), 0);
}

TEST(LevelBalancerTest, LevelsFollowActorsThatComeAndGo) {
  Cluster cluster(8);
  cluster.Join("a", 0, 4);
  cluster.Join("b", 4, 4);
  cluster.Play(100);
  cluster.Leave("b");
  EXPECT_THAT(cluster.Play(2000), AllNear(0.25));
  cluster.Join("c", 0, 4);
  cluster.Play(200);
  const int settled = cluster.moves();
  EXPECT_THAT(cluster.Play(1000), AllNear(1e-9));
  EXPECT_EQ(cluster.moves(), settled);
}

TEST(LevelBalancerTest, OthersTakeUpTheLevelsOfASlowActor) {
  for (const int environments : {1, 8}) {
    Cluster cluster(2 * environments);
    cluster.Join("fast", 0, environments);
    cluster.Join("slow", environments, environments, /*slowness=*/1000);
    cluster.Play(1000);
    EXPECT_THAT(cluster.Play(1000), testing::Each(testing::Gt(0.3))) << environments;
  }
}

TEST(LevelBalancerTest, GamesThatNeverEndTakeTurnsToo) {
  Cluster cluster(2);
  cluster.Join("a", 0, 1);
  EXPECT_THAT(cluster.Play(6000, 0), AllNear(0.1));
}

TEST(LevelBalancerTest, AnActorIsNotDealtWhatItCannotLoad) {
  Cluster cluster(3);
  cluster.Join("a", 0, 1);
  cluster.balancer().Exclude("a", 1);
  EXPECT_THAT(cluster.Play(2000), testing::ElementsAre(testing::Gt(1), 0, testing::Gt(1)));
  EXPECT_FALSE(cluster.balancer().SetLevels("b", std::vector{3}));
}

}  // namespace
}  // namespace springbok
