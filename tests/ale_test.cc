// The Atari module with the real emulator. test_atari.py compares it with Gymnasium.
#include <future>
#include <set>

#include "common/files.h"
#include "envs/atari/names.h"
#include "tests/support/conformance.h"

namespace springbok {
namespace {

EnvironmentOptions Atari(const std::string& level) {
  return {.level_name = level, .num_action_repeats = 4};
}

TEST(ConformanceTest, Pong) { CheckConformance(Atari("pong")); }

TEST(ConformanceTest, StickySpaceInvadersWithAllActionsAtAnotherSize) {
  EnvironmentOptions options = Atari("ALE/SpaceInvaders-v5");
  options.sticky_action_probability = 0.25;
  options.full_action_space = true;
  options.width = 96;
  options.height = 72;
  CheckConformance(options);
}

TEST(AleTest, EveryGameLoadsAndSteps) {
  std::set<std::string> games;
  for (const atari::Name& name : atari::Names()) games.insert(name.game);
  EXPECT_EQ(games.size(), 104);
  for (const std::string& game : games) EXPECT_NO_THROW(Driver(Atari(game), 1).Play(2)) << game;
}

TEST(AleTest, OnlyStickyActionsMakeSeedsDifferWithoutNoOps) {
  EnvironmentOptions options = Atari("pong");
  options.noop_max = 0;
  EXPECT_TRUE(Driver(options, 1).Play(100) == Driver(options, 2).Play(100));
  options.sticky_action_probability = 0.25;
  EXPECT_FALSE(Driver(options, 1).Play(100) == Driver(options, ~uint64_t{0}).Play(100));
}

TEST(AleTest, HasTheMinimalOrTheFullActionSet) {
  EnvironmentOptions options = Atari("breakout");
  EXPECT_EQ(Must(MakeEnvironment(options, 1))->spec().logits(), 4);
  options.full_action_space = true;
  EXPECT_EQ(Must(MakeEnvironment(options, 1))->spec().logits(), 18);
}

TEST(AleTest, GamesMadeAtOnceEqualThoseMadeInTurn) {
  const auto play = [](int seed) { return Driver(Atari("breakout"), seed).Play(20); };
  std::vector<std::future<std::string>> games(8);
  for (int seed = 0; seed < 8; ++seed) games[seed] = std::async(std::launch::async, play, seed);
  for (auto& game : games) game.wait();
  for (int seed = 0; seed < 8; ++seed) EXPECT_TRUE(games[seed].get() == play(seed));
}

TEST(AleTest, AMissingOrWrongRomIsAnErrorAndNoExit) {
  const ScratchFolder folder = TemporaryFolder();
  EnvironmentOptions options = Atari("pong");
  options.rom_path = folder.path();
  EXPECT_THAT(ErrorOf(MakeEnvironment(options, 1)), IsBadInput("cannot read the ROM"));
  for (const char* junk : {"", "not a cartridge"}) {
    Must(WriteFileAtomically(folder.path() / "pong.bin", junk));
    EXPECT_THAT(ErrorOf(MakeEnvironment(options, 1)), IsBadInput("not the ROM of pong"));
  }
}

}  // namespace
}  // namespace springbok
