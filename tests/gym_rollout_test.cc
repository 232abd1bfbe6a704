// Whole rollouts of Python's games, single and vectorised, against the rules of the game.
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <set>

#include "actors/actor.h"
#include "envs/gym/vector.h"
#include "proto/block_codec.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

// What tests/support/counting_env.py shows.
struct Count {
  float length, episode, steps;

  auto operator<=>(const Count&) const = default;
};

Count CountIn(std::span<const std::byte> frame) {
  Count count = {};
  std::memcpy(&count, frame.data(), sizeof count);
  return count;
}

// Action 0 gets the likelier, the longer an episode has lasted. The state counts its steps.
class CountingPolicy final : public Policy {
 public:
  static double LogProb(const Count& seen, int action) {
    return (action == 0 ? seen.steps : 0) - std::log(8 + std::exp(seen.steps));
  }

  absl::Status Evaluate(const Batch& batch, int t, Columns columns, std::span<float> state,
                        std::span<float> logits) override {
    std::ranges::fill(logits, 0.0F);
    for (size_t i = 0; i < state.size(); ++i) {
      logits[9 * i] = CountIn(batch.Frame(0, t, columns.first + static_cast<int>(i))).steps;
      ++state[i];
    }
    return absl::OkStatus();
  }
};

void CheckUnroll(const Batch& batch, int column) {
  const BatchView& view = batch.view();
  EXPECT_EQ(batch.State(column)[0], CountIn(batch.Frame(0, 0, column)).steps);
  for (int t = 0; t < view.steps; ++t) {
    const Count seen = CountIn(batch.Frame(0, t, column));
    const int action = batch.Choices(t + 1, column)[0];
    const Count stepped = {seen.length, seen.episode, seen.steps + 1};
    const bool ends = stepped.steps == seen.length;
    const Outcome end =
        std::fmod(seen.episode, 2) == 1 ? Outcome::kTruncated : Outcome::kTerminated;
    EXPECT_NEAR(view.log_probs[view.row(t, column)], CountingPolicy::LogProb(seen, action), 1e-5);
    EXPECT_EQ(view.logits[9 * view.row(t, column)], seen.steps);
    EXPECT_EQ(view.rewards[view.row(t + 1, column)], 10 * stepped.steps + action);
    EXPECT_EQ(view.outcomes[view.row(t + 1, column)], ends ? end : Outcome::kRunning);
    EXPECT_EQ(CountIn(batch.Frame(0, t + 1, column)),
              (ends ? Count{seen.length, seen.episode + 1, 0} : stepped));
    for (const FinalObservation& last : batch.finals()) {
      if (last.column != column || last.step != t) continue;
      EXPECT_EQ(CountIn(last.frames[0]), stepped);
    }
  }
}

// The id, whether in halves, and T.
class GymRolloutTest : public testing::TestWithParam<std::tuple<std::string, bool, int>> {
 protected:
  static constexpr const char* kPython = SPRINGBOK_SOURCE_DIR "/build/share/python";

  void SetUp() override {
    if (!fs::exists(kPython)) GTEST_SKIP() << "scripts/build has not installed a Python";
    setenv("PYTHONPATH", SPRINGBOK_SOURCE_DIR "/tests/support", 1);
  }
  void TearDown() override { unsetenv("PYTHONPATH"); }
};

TEST_P(GymRolloutTest, EveryRealStepIsInExactlyOneUnroll) {
  constexpr int kGames = 7;
  const auto& [id, in_halves, steps] = GetParam();
  const LevelFactory level = {"gym:counting_env:" + id + "-v0", [&](const Heartbeat& heartbeat) {
                                return gym::MakeVector(
                                    {.python = kPython, .step_in_halves = in_halves}, heartbeat);
                              }};
  Players players = Must(MakePlayers({&level, 1}, 0, kGames, 1));
  EXPECT_EQ(players.environment->halves() != nullptr, in_halves);
  Batch received(players.spec,
                 {.steps = steps, .columns = kGames, .state_size = 1, .has_logits = true});
  Rollout rollout(std::move(players), steps, 1, {}, /*keeps_logits=*/true);
  CountingPolicy policy;
  std::multiset<Count> ends;  // Of each game's last unroll.
  int episodes = 0;
  for (int run = 0; run < 40; ++run) {
    Must(rollout.Run(policy));
    wire::ActorMessage::Rollout sent;
    EncodeRollout(rollout, 0, sent);
    ASSERT_EQ(ColumnsOf(sent.block()), kGames);
    received.finals().clear();
    Must(DecodeBlock(sent.block(), received));
    for (int column = 0; column < kGames; ++column) {
      CheckUnroll(received, column);
      const Count first = CountIn(received.Frame(0, 0, column));
      const bool is_start = first.episode == 1 && first.steps == 0;
      ASSERT_TRUE(is_start || ends.extract(first)) << "steps were lost, or sent twice";
      ends.insert(CountIn(received.Frame(0, steps, column)));
    }
    for (const Episode& episode : rollout.episodes()) {
      const double ticks = 5.0 * episode.steps * (episode.steps + 1);
      EXPECT_THAT(episode.score - ticks,
                  testing::AllOf(testing::Ge(0), testing::Le(8 * episode.steps)));
      ++episodes;
    }
  }
  EXPECT_EQ(ends.size(), kGames);
  EXPECT_GT(episodes, 40);
}

INSTANTIATE_TEST_SUITE_P(
    , GymRolloutTest,
    testing::Values(std::tuple("Counting", true, 4), std::tuple("NextStep", true, 4),
                    std::tuple("NextStep", true, 1), std::tuple("NextStep", false, 3),
                    std::tuple("SameStep", true, 4), std::tuple("Disabled", false, 4)));

}  // namespace
}  // namespace springbok
