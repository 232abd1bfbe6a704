// What every VectorEnvironment must do, and then what the adapter and the wrappers add.
#include <array>
#include <cstdlib>
#include <cstring>
#include <latch>
#include <thread>

#include "common/signals.h"
#include "envs/gym/vector.h"
#include "envs/wrappers.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

using testing::ElementsAre;

using Counts = std::array<float, 3>;

// Shows its seed, its episode's number and the steps taken. An episode lasts `seed` steps; odd ones
// are truncated, and even ones terminated. A step pays ten times its number, plus the action.
// tests/support/counting_env.py is the same game, but that it makes a huge seed small.
class Counting : public Environment {
 public:
  explicit Counting(uint64_t seed)
      : Environment({{{"counts", ObservationKind::kVector, {3}}}, {{.name = "add", .size = 9}}}),
        length_(static_cast<int>(seed)) {}

  CommandCounts TakeCounts() override { return {.commands = length_}; }

 protected:
  absl::Status Begin(ObservationView out) override {
    ++episode_;
    steps_ = 0;
    Write(out);
    return absl::OkStatus();
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    ++steps_;
    Write(out);
    const Outcome end = episode_ % 2 == 1 ? Outcome::kTruncated : Outcome::kTerminated;
    return StepResult{10.0F * steps_ + action.choices[0],
                      steps_ == length_ ? end : Outcome::kRunning};
  }

 private:
  void Write(ObservationView out) const {
    const Counts counts = {1.0F * length_, 1.0F * episode_, 1.0F * steps_};
    if (!out.empty()) std::memcpy(out[0], counts.data(), sizeof counts);
  }

  int length_;
  int episode_ = 0;
  int steps_ = 0;
};

template <typename Game, typename... Arguments>
std::unique_ptr<VectorEnvironment> Adapt(const Heartbeat& heartbeat, Arguments... arguments) {
  return std::make_unique<VectorAdapter>(
      [=](const GameSetup& game) { return std::make_unique<Game>(game.seed, arguments...); },
      heartbeat);
}

Counts CountsIn(std::span<const std::byte> frame) {
  Counts counts = {};
  std::memcpy(counts.data(), frame.data(), sizeof counts);
  return counts;
}

// A game for each seed, reset, and a batch in which each column's action is its number.
class CountingBatch {
 public:
  static constexpr const char* kLevel = "gym:counting_env:Counting-v0";

  CountingBatch(std::unique_ptr<VectorEnvironment> games, const std::vector<uint64_t>& seeds,
                int steps, bool observed = true)
      : games_(std::move(games)),
        batch_(LoadAll(seeds, observed), {steps, static_cast<int>(seeds.size())}),
        states_(seeds.size()) {
    for (int column = 0; column < std::ssize(seeds); ++column) {
      Must(games_->Reset(batch_, 0, column));
      for (int t = 1; t <= steps; ++t) batch_.Choices(t, column)[0] = column;
    }
  }

  VectorEnvironment& games() { return *games_; }
  Batch& batch() { return batch_; }
  absl::Status Step(int t) { return games_->Step(batch_, t, states_); }

  // Plays T steps, and gives for each a character a column: playing is '.', over 'o' and lost 'x'.
  std::string Play() {
    std::string all;
    for (int t = 0; t < batch_.shape().steps; ++t) {
      Must(Step(t));
      if (t > 0) all += ' ';
      for (const GameState state : states_) all += ".ox"[static_cast<int>(state)];
    }
    return all;
  }

  Counts Seen(int t, int column) const { return CountsIn(batch_.Frame(0, t, column)); }
  std::vector<float> Rewards(int column) const { return ColumnOf(batch_.view().rewards, column); }
  std::vector<Outcome> Outcomes(int column) const {
    return ColumnOf(batch_.view().outcomes, column);
  }
  std::vector<std::tuple<int, int, Counts>> Finals() const {
    std::vector<std::tuple<int, int, Counts>> finals;
    finals.reserve(batch_.finals().size());
    for (const FinalObservation& last : batch_.finals())
      finals.emplace_back(last.step, last.column, CountsIn(last.frames.at(0)));
    return finals;
  }

 private:
  Spec LoadAll(const std::vector<uint64_t>& seeds, bool observed) {
    Spec spec;
    for (int column = 0; const uint64_t seed : seeds)
      spec = Must(games_->Load(column++, {kLevel, seed})).spec;
    if (!observed) spec.observations.clear();
    return spec;
  }

  template <typename T>
  std::vector<T> ColumnOf(const T* rows, int column) const {
    std::vector<T> values(batch_.shape().steps);
    for (int t = 1; T& value : values) value = rows[batch_.view().row(t++, column)];
    return values;
  }

  std::unique_ptr<VectorEnvironment> games_;
  Batch batch_;
  std::vector<GameState> states_;
};

constexpr Outcome kGoesOn = Outcome::kRunning;
constexpr Outcome kEnds = Outcome::kTerminated;
constexpr Outcome kIsCut = Outcome::kTruncated;

class VectorTest : public testing::TestWithParam<std::string> {
 protected:
  static constexpr const char* kPython = SPRINGBOK_SOURCE_DIR "/build/share/python";

  void SetUp() override {
    if (GetParam() == "Gymnasium" && !fs::exists(kPython))
      GTEST_SKIP() << "scripts/build has not installed a Python";
    setenv("PYTHONPATH", SPRINGBOK_SOURCE_DIR "/tests/support", 1);
  }
  void TearDown() override { unsetenv("PYTHONPATH"); }

  static std::unique_ptr<VectorEnvironment> Make(const Heartbeat& heartbeat = CheckNotStopped) {
    if (GetParam() == "Adapter") return Adapt<Counting>(heartbeat);
    return gym::MakeVector({.python = kPython}, heartbeat);
  }
};

TEST_P(VectorTest, WritesEachStepIntoItsRowAndKeepsOnlyTruncatedEpisodesLastFrames) {
  CountingBatch played(Make(), {2, 3}, 4);
  EXPECT_EQ(played.Play(), ".. o. .o o.");
  EXPECT_THAT(played.Rewards(0), ElementsAre(10, 20, 10, 20));
  EXPECT_THAT(played.Rewards(1), ElementsAre(11, 21, 31, 11));
  EXPECT_THAT(played.Outcomes(0), ElementsAre(kGoesOn, kIsCut, kGoesOn, kEnds));
  EXPECT_THAT(played.Outcomes(1), ElementsAre(kGoesOn, kGoesOn, kIsCut, kGoesOn));
  const std::array<Counts, 5> first = {{{2, 1, 0}, {2, 1, 1}, {2, 2, 0}, {2, 2, 1}, {2, 3, 0}}};
  const std::array<Counts, 5> second = {{{3, 1, 0}, {3, 1, 1}, {3, 1, 2}, {3, 2, 0}, {3, 2, 1}}};
  for (int t = 0; t <= 4; ++t) {
    EXPECT_EQ(played.Seen(t, 0), first[t]) << t;
    EXPECT_EQ(played.Seen(t, 1), second[t]) << t;
  }
  EXPECT_THAT(played.Finals(),
              ElementsAre(std::tuple(1, 0, Counts{2, 1, 2}), std::tuple(2, 1, Counts{3, 1, 3})));
}

TEST_P(VectorTest, LoadingOneColumnLeavesTheOthersAlone) {
  CountingBatch played(Make(), {5, 6, 7}, 2);
  Must(played.Step(0));
  Must(played.games().Load(1, {CountingBatch::kLevel, 9}));
  Must(played.games().Reset(played.batch(), 1, 1));
  Must(played.Step(1));
  EXPECT_EQ(played.Seen(2, 0), (Counts{5, 1, 2}));
  EXPECT_EQ(played.Seen(2, 1), (Counts{9, 1, 1}));
  EXPECT_EQ(played.Seen(2, 2), (Counts{7, 1, 2}));
  EXPECT_THAT(played.Rewards(1), ElementsAre(11, 11));
}

TEST_P(VectorTest, AStepLimitTruncatesLongerGamesOnly) {
  CountingBatch played(WithStepLimit(Make(), 2), {5, 2}, 4);
  EXPECT_EQ(played.Play(), ".. oo .. oo");
  EXPECT_THAT(played.Outcomes(0), ElementsAre(kGoesOn, kIsCut, kGoesOn, kIsCut));
  EXPECT_THAT(played.Outcomes(1), ElementsAre(kGoesOn, kIsCut, kGoesOn, kEnds));
  EXPECT_EQ(played.Seen(2, 0), (Counts{5, 2, 0}));
  EXPECT_EQ(played.Seen(2, 1), (Counts{2, 2, 0}));
  EXPECT_THAT(played.Finals(),
              ElementsAre(std::tuple(1, 0, Counts{5, 1, 2}), std::tuple(1, 1, Counts{2, 1, 2}),
                          std::tuple(3, 0, Counts{5, 2, 2})));
}

TEST_P(VectorTest, PlaysWithoutObservationsUntilTheHeartbeatFails) {
  absl::Status beat;
  CountingBatch played(Make([&] { return beat; }), {2, 3}, 4, /*observed=*/false);
  EXPECT_EQ(played.Play(), ".. o. .o o.");
  EXPECT_THAT(played.Rewards(1), ElementsAre(11, 21, 31, 11));
  beat = absl::AbortedError("the learner has gone");
  EXPECT_EQ(played.Step(0), beat);
}

INSTANTIATE_TEST_SUITE_P(, VectorTest, testing::Values("Adapter", "Gymnasium"),
                         [](const auto& test) { return test.param; });

// Each reset and each step takes the next character of a script: '.' works, 'x' loses the game, 'l'
// loses a life, and 'w' waits, calling the heartbeat, until that fails. After the script all work.
class Troubled final : public Counting {
 public:
  Troubled(uint64_t seed, std::string_view script) : Counting(seed), script_(script) {}
  void SetHeartbeat(const Heartbeat& heartbeat) override { heartbeat_ = heartbeat; }

 private:
  char Next() { return calls_ < script_.size() ? script_[calls_++] : '.'; }

  absl::Status Begin(ObservationView out) override {
    return Next() == 'x' ? absl::UnavailableError("it died") : Counting::Begin(out);
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    const char event = Next();
    if (event == '.') return Counting::Advance(action, out);
    if (event == 'l') return StepResult{1, Outcome::kTerminated, /*game_continues=*/true};
    if (event == 'x') return absl::UnavailableError("it died");
    absl::Status beat;
    while (beat.ok()) beat = heartbeat_();
    EXPECT_TRUE(absl::IsCancelled(beat));
    return beat;
  }

  std::string_view script_;
  size_t calls_ = 0;
  Heartbeat heartbeat_;
};

TEST(VectorAdapterTest, ALostGameEndsItsEpisodeWithNoRewardAndIsBegunAgain) {
  CountingBatch played(Adapt<Troubled>(CheckNotStopped, "..xx"), {9}, 3);
  EXPECT_EQ(played.Play(), ". x .");
  EXPECT_THAT(played.Rewards(0), ElementsAre(10, 0, 10));
  EXPECT_THAT(played.Outcomes(0), ElementsAre(kGoesOn, kEnds, kGoesOn));
  EXPECT_EQ(played.Seen(2, 0), (Counts{9, 2, 0}));
}

TEST(VectorAdapterTest, AnUnbrokenUnrollClearsTheCountOfLosses) {
  CountingBatch played(Adapt<Troubled>(CheckNotStopped, ".x..x..x..x..x..x..x"), {99}, 1);
  std::string all;
  for (int unroll = 0; unroll < 13; ++unroll) all += played.Play();
  EXPECT_EQ(all, "x.x.x.x.x.x.x");
}

TEST(VectorAdapterTest, ALostLifeEndsTheEpisodeButNotTheGameOrItsCountOfSteps) {
  CountingBatch played(WithStepLimit(Adapt<Troubled>(CheckNotStopped, "..l"), 3), {9}, 4);
  EXPECT_EQ(played.Play(), ". . o .");
  EXPECT_THAT(played.Outcomes(0), ElementsAre(kGoesOn, kEnds, kIsCut, kGoesOn));
}

TEST(VectorAdapterTest, AHeartbeatThatFailsInAGamesWaitGivesItsOwnError) {
  int beats = 0;
  const absl::Status gone = absl::UnavailableError("the learner has gone");
  const Heartbeat heartbeat = [&] { return ++beats == 9 ? gone : absl::OkStatus(); };
  EXPECT_EQ(CountingBatch(Adapt<Troubled>(heartbeat, ".w"), {9}, 1).Step(0), gone);
}

TEST(VectorAdapterTest, MakesExpectedGamesTogetherAndOthersAsTheyAreAskedFor) {
  std::latch both(2);
  const auto make = [&](const GameSetup& game) {
    if (game.seed <= 2) both.arrive_and_wait();
    return std::make_unique<Counting>(game.seed);
  };
  auto games = std::make_unique<VectorAdapter>(make, CheckNotStopped, /*making_threads=*/2);
  std::vector<GameSetup> expected;
  for (const uint64_t seed : {1, 2, 3, 4}) expected.push_back({CountingBatch::kLevel, seed});
  games->Expect(expected);
  const CountingBatch played(std::move(games), {1, 2, 9, 4}, 1);
  for (int column = 0; const float length : {1, 2, 9, 4})
    EXPECT_EQ(played.Seen(0, column++)[0], length);
}

TEST(VectorAdapterTest, SumsTheGamesCounts) {
  CountingBatch played(Adapt<Counting>(CheckNotStopped), {2, 3}, 1);
  EXPECT_EQ(played.games().TakeCounts(), CommandCounts{.commands = 5});
}

TEST(VectorAdapterTest, ClosesAColumnsGameBeforeItMakesTheNext) {
  struct Holder : Counting {
    explicit Holder(std::shared_ptr<int> shared) : Counting(1), held(std::move(shared)) {}
    std::shared_ptr<int> held;
  };
  const auto token = std::make_shared<int>();
  const auto make = [&](const GameSetup&) {
    EXPECT_EQ(token.use_count(), 1);
    return std::make_unique<Holder>(token);
  };
  VectorAdapter games(make, CheckNotStopped);
  for (int i = 0; i < 2; ++i) Must(games.Load(0, {}));
  EXPECT_EQ(token.use_count(), 2);
}

class MaybeLimited final : public Counting {
 public:
  MaybeLimited(uint64_t seed, bool limited) : Counting(seed), limited_(limited) {}
  bool HasTimeLimit() const override { return limited_; }

 private:
  bool limited_;
};

TEST(EndCheckTest, RefusesAGameThatGoesOnUnlessItHasALimit) {
  const auto play = [](uint64_t length, bool limited) {
    CountingBatch played(WithEndCheck(Adapt<MaybeLimited>(CheckNotStopped, limited)), {length}, 1);
    absl::Status status;
    for (int step = 0; step < 100'001 && status.ok(); ++step) status = played.Step(0);
    return status;
  };
  EXPECT_THAT(ErrorOf(play(200'000, false)), IsBadInput("Counting-v0: a game has not ended"));
  Must(play(200'000, true));
  Must(play(100'000, false));
}

TEST(WatchdogDeathTest, ACallThatHangsEndsTheProcess) {
  const auto hang = [](const GameSetup& game) {
    std::this_thread::sleep_for(std::chrono::minutes(1));
    return std::make_unique<Counting>(game.seed);
  };
  EXPECT_EXIT(WithWatchdog(hang, 0.1)({}).IgnoreError(), testing::ExitedWithCode(1),
              "gave up waiting for the plug-in to be made");
}

}  // namespace
}  // namespace springbok
