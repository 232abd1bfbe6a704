// Unrolls of games with seats, against a diary that the game itself keeps of each seat's episodes.
#include "actors/seat_rollout.h"

#include <cmath>
#include <cstring>
#include <numbers>
#include <set>

#include "actors/actor.h"
#include "envs/seated_game.h"
#include "proto/block_codec.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

constexpr int kChaosSeats = 3;
constexpr int kChaosChoices = 4;

// What became of one action. Each observation is a number that no other has.
struct DiaryEntry {
  int seat = 0;
  int action = -1;
  int depth = 0;  // Of the observation in its seat's episode.
  float reward = 0;
  Outcome outcome = Outcome::kRunning;
  float next = 0;
};

struct Diary {
  std::vector<DiaryEntry> entries = {{}};  // By observation.
  int most_actions = 0;
  double losing = 0;  // The chance that a step loses the game.
};

// Any seats may act, wait, leave or be cut off at any step, and any may be paid.
class ChaosGame final : public SeatedGame {
 public:
  ChaosGame(uint64_t seed, Diary& diary)
      : SeatedGame({.spec = {{{"vector", ObservationKind::kVector, {1}}},
                             {{.name = "action", .size = kChaosChoices}}},
                    .seats = kChaosSeats}),
        random_(seed),
        diary_(diary) {}

  absl::Status Begin(const Table& table) override {
    seats_ = {};
    Deal(table);
    return absl::OkStatus();
  }

  absl::Status Play(const Table& table) override {
    for (int i = 0; i < kChaosSeats; ++i) {
      if (seats_[i].acts) diary_.entries[seats_[i].seen].action = table.action(i).choices[0];
    }
    if (random_.Uniform() < diary_.losing) return absl::UnavailableError("lost on purpose");
    Deal(table);
    return absl::OkStatus();
  }

  Info LastInfo() const override {
    Info info;
    for (int i = 0; i < kChaosSeats; ++i) info[absl::StrCat(i)] = seats_[i].score;
    return info;
  }

 private:
  struct Place {
    int seen = 0;  // 0 before its first turn, and once it has left.
    bool acts = false;
    bool left = false;
    int depth = 0;
    double score = 0;
  };

  void Deal(const Table& table) {
    for (int i = 0; i < kChaosSeats; ++i) {
      Place& seat = seats_[i];
      Turn& turn = table.turns()[i];
      const double draw = random_.Uniform();
      turn = {static_cast<float>(random_.Below(5) - 2), seat.left     ? SeatState::kWaits
                                                        : draw < 0.65 ? SeatState::kActs
                                                        : draw < 0.9  ? SeatState::kWaits
                                                        : draw < 0.95 ? SeatState::kTerminated
                                                                      : SeatState::kTruncated};
      seat.score += turn.reward;
      seat.acts = turn.state == SeatState::kActs;
      diary_.entries[seat.seen].reward += turn.reward;
      if (turn.state == SeatState::kWaits) continue;
      const int next = static_cast<int>(diary_.entries.size());
      diary_.most_actions = std::max(diary_.most_actions, seat.depth);
      diary_.entries.push_back({i, -1, seat.depth++, 0, Outcome::kTerminated});
      DiaryEntry& before = diary_.entries[seat.seen];
      before.next = static_cast<float>(next);
      before.outcome = seat.acts                             ? Outcome::kRunning
                       : turn.state == SeatState::kTruncated ? Outcome::kTruncated
                                                             : Outcome::kTerminated;
      std::memcpy(table.frame(i, 0), &before.next, sizeof(float));
      seat.left = !seat.acts;
      seat.seen = seat.acts ? next : 0;
    }
  }

  Random random_;
  Diary& diary_;
  std::array<Place, kChaosSeats> seats_;
};

std::span<const float> NumbersIn(std::span<const std::byte> frame) {
  return {reinterpret_cast<const float*>(frame.data()), frame.size() / sizeof(float)};
}

// Takes only its own two choices, the first more often the further it is into an episode, which its
// state counts.
class MarkedPolicy final : public Policy {
 public:
  MarkedPolicy(int first_choice, int state_size) : first_(first_choice), state_size_(state_size) {}

  absl::Status Evaluate(const Batch& /*batch*/, int /*t*/, Columns columns, std::span<float> state,
                        std::span<float> logits) override {
    std::ranges::fill(logits, kMaskedLogit);
    for (int64_t row = 0; row < columns.count; ++row) {
      logits[row * kChaosChoices + first_] = state[(row + 1) * state_size_ - 1]++ / 4;
      logits[row * kChaosChoices + first_ + 1] = 0;
    }
    return absl::OkStatus();
  }

 private:
  int first_;
  int state_size_;
};

// Allows the last two choices, and is sure of the first of them.
class SurePolicy final : public Policy {
 public:
  absl::Status Evaluate(const Batch& /*batch*/, int /*t*/, Columns /*columns*/,
                        std::span<float> /*state*/, std::span<float> logits) override {
    constexpr std::array<float, kChaosChoices> kRow = {kMaskedLogit, kMaskedLogit, 50, 0};
    for (size_t i = 0; i < logits.size(); ++i) logits[i] = kRow[i % kChaosChoices];
    return absl::OkStatus();
  }
};

class SeatRolloutTest : public testing::Test {
 protected:
  static constexpr int kGames = 5;
  static constexpr int kSteps = 6;

  void Start(SeatRules rules = {.observe_seat = true}) {
    const auto make = [this](const Heartbeat& heartbeat) {
      return MakeSeatedVector(
          [this](const GameSetup& game) { return std::make_unique<ChaosGame>(game.seed, diary_); },
          heartbeat);
    };
    const LevelFactory level = {.name = "chaos", .make = make, .seat_rules = rules};
    rollout_ = MakeRollout(Must(MakePlayers({&level, 1}, 0, kGames, 7)),
                           {.steps = kSteps, .state_size = 1, .keeps_logits = true}, opponents_);
  }

  void AddOpponent(int id, double chance) {
    opponents_[id] = {chance, std::make_shared<Contender>(std::make_unique<MarkedPolicy>(2, 3), 3)};
  }

  // As the learner gets it, which checks it.
  Batch Play() {
    Must(rollout_->Run(policy_));
    wire::ActorMessage::Rollout message;
    EncodeRollout(*rollout_, 0, message);
    EXPECT_EQ(ColumnsOf(message.block()), kGames * kChaosSeats);
    Batch batch(rollout_->batch().spec(), {kSteps, kGames * kChaosSeats, 1, 1, true});
    Must(DecodeBlock(message.block(), batch));
    return batch;
  }

  void CheckStep(const Batch& batch, int t, int column) {
    const BatchView& view = batch.view();
    const std::span<const float> seen = NumbersIn(batch.Frame(0, t, column));
    const DiaryEntry& entry = diary_.entries.at(static_cast<size_t>(seen[0]));
    EXPECT_TRUE(learnt_.insert(seen[0]).second);
    for (int seat = 0; seat < kChaosSeats; ++seat) EXPECT_EQ(seen[1 + seat], seat == entry.seat);
    EXPECT_EQ(view.outcomes[view.row(t, column)] != Outcome::kRunning, entry.depth == 0);
    if (t == 0) {
      EXPECT_EQ(batch.State(column)[0], entry.depth);
    }
    ASSERT_THAT(entry.action, testing::AnyOf(0, 1));
    EXPECT_EQ(batch.Choices(t + 1, column)[0], entry.action);
    const double logit = entry.depth / 4.0;
    EXPECT_NEAR(view.log_probs[view.row(t, column)],
                (entry.action == 0 ? logit : 0) - std::log1p(std::exp(logit)), 1e-5);
    EXPECT_EQ(view.logits[view.row(t, column) * kChaosChoices], logit);
    EXPECT_EQ(view.rewards[view.row(t + 1, column)], entry.reward);
    ASSERT_EQ(view.outcomes[view.row(t + 1, column)], entry.outcome);
    ++outcomes_[entry.outcome];
    if (entry.outcome == Outcome::kTerminated) return;
    const auto last = std::ranges::find(batch.finals(), std::pair(t, column), PlaceOfFinal);
    EXPECT_EQ(NumbersIn(last == batch.finals().end() ? batch.Frame(0, t + 1, column)
                                                     : std::span(last->frames[0]))[0],
              entry.next);
  }

  void CheckRollouts(int count) {
    for (int i = 0; i < count && !HasFailure(); ++i) {
      const Batch batch = Play();
      for (int column = 0; column < batch.shape().columns; ++column) {
        for (int t = 0; t < kSteps; ++t) CheckStep(batch, t, column);
      }
      episodes_.insert(episodes_.end(), rollout_->episodes().begin(), rollout_->episodes().end());
    }
    EXPECT_EQ(outcomes_.size(), 3);
  }

  int64_t UnlearntActions() const {
    const auto is_own = [](const DiaryEntry& entry) {
      return entry.action == 0 || entry.action == 1;
    };
    return std::ranges::count_if(diary_.entries, is_own) - std::ssize(learnt_);
  }

  Diary diary_;
  MarkedPolicy policy_{0, 1};
  Opponents opponents_;
  std::unique_ptr<RolloutBase> rollout_;
  std::set<float> learnt_;
  std::map<Outcome, int> outcomes_;
  std::vector<Episode> episodes_;
};

TEST_F(SeatRolloutTest, InSelfPlayEachSeatsStepHasAllItsRewardsUntilItsNextTurn) {
  Start();
  CheckRollouts(60);
  EXPECT_LE(UnlearntActions(), 2 * kGames * kChaosSeats * kSteps);
  ASSERT_GT(episodes_.size(), 100);
  for (const Episode& game : episodes_) {
    EXPECT_FALSE(game.contest);
    EXPECT_EQ(game.score, (game.info.at("0") + game.info.at("1") + game.info.at("2")) / 3);
  }
}

TEST_F(SeatRolloutTest, AnOpponentsSeatsMakeNoUnrolls) {
  AddOpponent(4, 0.5);
  AddOpponent(9, 0.25);
  Start();
  CheckRollouts(100);
  EXPECT_LE(UnlearntActions(), 2 * kGames * kChaosSeats * kSteps);
  std::map<int, double> opponents, seats;
  for (const Episode& game : episodes_) {
    const double share = 1.0 / static_cast<double>(episodes_.size());
    opponents[game.contest ? game.contest->opponent : -1] += share;
    if (!game.contest) continue;
    seats[game.contest->seat] += share;
    const double own = game.info.at(absl::StrCat(game.contest->seat));
    const double others = (game.info.at("0") + game.info.at("1") + game.info.at("2") - own) / 2;
    EXPECT_EQ(game.score, own);
    EXPECT_EQ(game.contest->lead, (own > others) - (own < others));
  }
  EXPECT_NEAR(opponents[4], 0.5, 0.05);
  EXPECT_NEAR(opponents[9], 0.25, 0.05);
  for (int seat = 0; seat < kChaosSeats; ++seat) EXPECT_NEAR(seats[seat], 0.25, 0.05);
}

TEST_F(SeatRolloutTest, AnExploringOpponentKeepsToItsTastesAndTheMasksInUnratedGames) {
  opponents_[0] = {1, std::make_shared<Contender>(std::make_unique<SurePolicy>()), 0.5};
  Start();
  CheckRollouts(400);
  EXPECT_LE(UnlearntActions(), 2 * kGames * kChaosSeats * kSteps);
  const auto rated = std::ranges::count_if(
      episodes_, [](const Episode& game) { return game.contest.has_value(); });
  EXPECT_NEAR(rated / static_cast<double>(episodes_.size()), 0.5, 0.03);
  double pairs = 0, once = 0, twice = 0;
  for (const DiaryEntry& entry : diary_.entries) {
    const int next = diary_.entries.at(static_cast<size_t>(entry.next)).action;
    if (entry.action < 2 || next < 2) continue;
    ++pairs;
    once += entry.action == 3;
    twice += entry.action == 3 && next == 3;
  }
  // The rate is uniform, and the taste for that choice is the sigmoid of a Laplace variable, whose
  // mean square is (3 - pi / 2) / 4. With new tastes at each turn it would be 1 / 4.
  EXPECT_NEAR(once / pairs, 0.5 * 0.5 * 0.5, 0.01);
  EXPECT_NEAR(twice / pairs, 0.5 / 3 * (3 - std::numbers::pi / 2) / 4, 0.007);
}

TEST_F(SeatRolloutTest, AnOpponentThatHasLeftIsFreedOnceItsGamesEnd) {
  AddOpponent(0, 1);
  Start();
  CheckRollouts(5);
  const std::weak_ptr<Contender> gone = opponents_.at(0).contender;
  opponents_.clear();
  EXPECT_FALSE(gone.expired());
  CheckRollouts(10);
  EXPECT_TRUE(gone.expired());
}

TEST_F(SeatRolloutTest, ALostGameLeavesNoStepThatDidNotEnd) {
  diary_.losing = 0.002;
  Start();
  CheckRollouts(60);
  EXPECT_GT(UnlearntActions(), 0);
}

TEST_F(SeatRolloutTest, AStepLimitTruncatesEverySeatThatIsStillPlaying) {
  Start({.max_steps = 2});
  int truncations = 0;
  for (int i = 0; i < 20; ++i) {
    const Batch batch = Play();
    ASSERT_THAT(batch.spec().observations[0].shape, testing::ElementsAre(1));
    for (const FinalObservation& last : batch.finals()) {
      const float seen = NumbersIn(batch.Frame(0, last.step, last.column))[0];
      const DiaryEntry& entry = diary_.entries.at(static_cast<size_t>(seen));
      EXPECT_EQ(NumbersIn(last.frames[0])[0], entry.next > 0 ? entry.next : seen);
      truncations += entry.outcome != Outcome::kTruncated;
    }
  }
  EXPECT_EQ(diary_.most_actions, 2);
  EXPECT_GT(truncations, 100);
}

TEST(RandomContenderTest, DrawsOnlyWhatTheMasksAllow) {
  const Spec spec = {{{"mask", ObservationKind::kMask, {3}}},
                     {{.name = "free", .size = 2}, {.name = "masked", .size = 3, .mask = "mask"}}};
  const Batch batch(spec, {1, 2});
  batch.Frame(0, 0, 1)[2] = std::byte{1};
  std::vector<float> logits(5, 7);
  Must(MakeRandomContender().policy->Evaluate(batch, 0, {1, 1}, {}, logits));
  EXPECT_THAT(logits, testing::ElementsAre(0, 0, kMaskedLogit, kMaskedLogit, 0));
}

}  // namespace
}  // namespace springbok
