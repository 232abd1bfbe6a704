// What every environment must do, and then each built-in task's own rules.
#include <array>
#include <cmath>
#include <cstring>

#include "common/random.h"
#include "levels/registry.h"
#include "tests/support/conformance.h"

namespace springbok {
namespace {

TEST(ConformanceTest, Catch) {
  CheckConformance({.level_name = "catch", .width = 5, .height = 10});
}

TEST(ConformanceTest, LargeCatchWithRepeats) {
  CheckConformance({.level_name = "catch", .num_action_repeats = 4, .width = 37, .height = 41});
}

TEST(ConformanceTest, CartPole) { CheckConformance({.level_name = "cartpole"}); }

TEST(ConformanceTest, TMaze) { CheckConformance({.level_name = "tmaze"}); }

TEST(ConformanceTest, Lookup) { CheckConformance({.level_name = "lookup_x1000"}); }

TEST(CatchTest, FollowingTheBallWinsAndFleeingItLoses) {
  Driver driver({.level_name = "catch", .width = 5, .height = 10}, 1);
  for (int game = 0; game < 40; ++game) {
    const bool follow = game % 2 == 0;
    const int ball = static_cast<int>(driver.Reset().find('\xFF'));
    StepResult result;
    for (int step = 0, paddle = 2; step < 9; ++step) {
      ASSERT_EQ(result.outcome, Outcome::kRunning);
      ASSERT_EQ(result.reward, 0);
      const int move = follow ? std::clamp(ball - paddle, -1, 1) : ball < 2 ? 1 : -1;
      paddle += move;
      result = driver.Step(move + 1);
    }
    EXPECT_EQ(result.outcome, Outcome::kTerminated);
    EXPECT_EQ(result.reward, follow ? 1 : -1);
  }
}

std::array<float, 4> StateOf(const std::string& frame) {
  std::array<float, 4> state;
  std::memcpy(state.data(), frame.data(), sizeof state);
  return state;
}

TEST(TMazeTest, OnlyTheFirstPlaceShowsTheRightArm) {
  Driver driver({.level_name = "tmaze"}, 1);
  int lefts = 0;
  for (int game = 0; game < 40; ++game) {
    const int cue = StateOf(driver.Reset())[0] == 1 ? 0 : 1;
    lefts += 1 - cue;
    do {
      ASSERT_EQ(driver.Step(2).reward, 0);
      ASSERT_EQ(StateOf(driver.frame())[0] + StateOf(driver.frame())[1], 0);
    } while (StateOf(driver.frame())[3] == 0);
    const bool obey = game % 2 == 0;
    const StepResult result = driver.Step(obey ? cue : 1 - cue);
    EXPECT_EQ(result.outcome, Outcome::kTerminated);
    EXPECT_EQ(result.reward, obey ? 1 : -1);
  }
  EXPECT_NEAR(lefts, 20, 10);
}

TEST(CartPoleTest, ABalancedPoleIsTruncatedAt500AndAPushedOneFalls) {
  Driver driver({.level_name = "cartpole"}, 1);
  for (const bool balance : {true, false}) {
    driver.Reset();
    int steps = 0;
    StepResult result;
    for (; result.outcome == Outcome::kRunning; ++steps) {
      const auto [position, speed, angle, spin] = StateOf(driver.frame());
      result = driver.Step(!balance || 0.1 * position + 0.3 * speed + 3 * angle + spin > 0 ? 1 : 0);
    }
    EXPECT_EQ(result.outcome, balance ? Outcome::kTruncated : Outcome::kTerminated);
    EXPECT_THAT(steps,
                testing::AllOf(testing::Ge(balance ? 500 : 8), testing::Le(balance ? 500 : 11)));
  }
}

TEST(ReachTest, TheReturnIsTheMeanNearnessAtABoundedSpeed) {
  const std::unique_ptr<Environment> reach = Must(MakeEnvironment({.level_name = "reach"}, 1));
  std::array<float, 2> offset = {};
  const std::array<std::byte*, 1> out = {reinterpret_cast<std::byte*>(offset.data())};
  for (const float gain : {2.0F, 0.0F, -1e6F}) {
    Must(reach->Reset(out));
    const auto [x, y] = offset;
    EXPECT_NEAR(std::hypot(x, y), 1, 1e-6);
    float total = 0;
    float want = 0;
    for (int move = 1; move <= 10; ++move) {
      const std::array<float, 2> velocity = {gain * offset[0], gain * offset[1]};
      const StepResult result = Must(reach->Step({std::array{kUnused}, velocity}, out));
      EXPECT_EQ(result.outcome, move < 10 ? Outcome::kRunning : Outcome::kTruncated);
      total += result.reward;
      const float moved = gain > 0 ? -0.5F * move : gain < 0 ? 0.5F * move : 0;
      const auto left = [&](float start) { return std::max(std::abs(start) + moved, 0.0F); };
      want += (1 - std::hypot(left(x), left(y))) / 10;
    }
    EXPECT_NEAR(total, want, 1e-5);
  }
}

TEST(LevelTest, KnowsTheIdsThatPeopleUse) {
  for (const auto& [id, game, sticky] :
       {std::tuple("PongNoFrameskip-v4", "pong", false), std::tuple("pong", "pong", false),
        std::tuple("ALE/Pong-v5", "pong", true), std::tuple("MsPacman-v0", "ms_pacman", true),
        std::tuple("UpNDownDeterministic-v4", "up_n_down", false),
        std::tuple("ALE/TicTacToe3D-v5", "tic_tac_toe_3d", true)}) {
    const Level level = Must(FindLevel(id));
    EXPECT_EQ(level.game, game);
    EXPECT_EQ(level.sticky_actions, sticky) << id;
  }
}

TEST(LevelTest, SuggestsTheNearest) {
  EXPECT_THAT(ErrorOf(FindLevel("PongNoFrameSkip-v4")), IsBadInput("mean PongNoFrameskip-v4?"));
  EXPECT_THAT(ErrorOf(FindLevel("brekout")), IsBadInput("mean breakout?"));
  EXPECT_THAT(ErrorOf(FindLevel("CartPole-v1")), IsBadInput("mean cartpole?"));
  EXPECT_THAT(ErrorOf(FindLevel("zzzzzzzzzzzz")), IsBadInput("use catch, cartpole"));
}

}  // namespace
}  // namespace springbok
