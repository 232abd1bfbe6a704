// The adapter against the stand-in in both its layouts, and against the real thing at $DMLAB_PATH.
#include <cstring>
#include <fstream>
#include <future>

#include "common/process.h"
#include "envs/dmlab/game.h"
#include "envs/dmlab/install.h"
#include "envs/dmlab/level_cache.h"
#include "envs/python.h"
#include "tests/support/conformance.h"

namespace springbok::dmlab {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* kShortLevel = "rooms_select_nonmatching_object";

fs::path StandIn(const std::string& slots) { return InstallPrefix() / "dmlab_stand_in" / slots; }

// Sets an environment variable for a while.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

class DmlabTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    ConfigureEnvironments();
    if (GetParam() == "Real" && std::getenv("DMLAB_PATH") == nullptr)
      GTEST_SKIP() << "$DMLAB_PATH is not set";
  }

  EnvironmentOptions Level(const std::string& name) const {
    return {.level_name = name,
            .num_action_repeats = 4,
            .width = 96,
            .height = 72,
            .dmlab_path = GetParam() == "Real" ? "" : StandIn(GetParam()),
            .dmlab_cache = cache_.path()};
  }

  ScratchFolder cache_ = TemporaryFolder();
  Variable zip_{"PATH", absl::StrCat(std::getenv("PATH"), ":", (StandIn("29") / "bin").string())};
};

std::vector<int32_t> WordsOf(const std::string& frame) {
  std::vector<int32_t> ids(kInstructionWords);
  std::memcpy(ids.data(), &frame[frame.size() - 4 * ids.size()], 4 * ids.size());
  std::erase(ids, 0);
  return ids;
}

int CountSockets() {
  int count = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    count += entry.is_socket() ? 1 : 0;
  }
  return count;
}

TEST_P(DmlabTest, Conforms) { CheckConformance(Level(kShortLevel)); }

TEST_P(DmlabTest, FollowsItsOwnClockAndOpensNoSocket) {
  const int sockets = CountSockets();
  Driver driver(Level(kShortLevel), 1);
  EXPECT_TRUE(WordsOf(driver.Reset()).empty());
  EXPECT_EQ(CountSockets(), sockets);
  int steps = 1;
  while (driver.Step(8).outcome == Outcome::kRunning) ++steps;
  EXPECT_EQ(steps, 180);
}

TEST_P(DmlabTest, InstancesOfOneProcessAreApart) {
  const std::string alone = Driver(Level(kShortLevel), 1).Play(20);
  Driver first(Level(kShortLevel), 1);
  std::optional<Driver> second(std::in_place, Level(kShortLevel), 2);
  std::future<std::string> other = std::async(std::launch::async, [&] { return second->Play(20); });
  EXPECT_TRUE(first.Play(20) == alone);
  EXPECT_FALSE(other.get() == alone);
  second.reset();
  EXPECT_TRUE(Driver(Level(kShortLevel), 1).Play(20) == alone);
  first.Play(2);
}

TEST_P(DmlabTest, GamesOnSeveralThreadsSeeWhatEachWouldAlone) {
  const auto play = [&] { return Driver(Level(kShortLevel), 1).Play(600); };
  const std::string alone = play();
  std::array<std::future<std::string>, 3> others;
  for (auto& other : others) other = std::async(std::launch::async, play);
  for (auto& other : others) EXPECT_TRUE(other.get() == alone);
}

TEST_P(DmlabTest, ALanguageLevelGivesWordsAtAnySize) {
  EnvironmentOptions options = Level("language_select_described_object");
  options.width = 48;
  options.height = 40;
  Driver driver(options, 1);
  EXPECT_THAT(driver.environment().spec().observations[0].shape, ElementsAre(40, 48, 3));
  driver.Reset();
  driver.Step(0);
  EXPECT_THAT(WordsOf(driver.frame()).size(), testing::AllOf(testing::Ge(1), testing::Le(4)));
}

TEST_P(DmlabTest, OnlyTheTestModeHasHeldOutLevelsAndItsOwnEpisodes) {
  EnvironmentOptions held_out = Level("rooms_collect_good_objects_test");
  EXPECT_THAT(ErrorOf(MakeEnvironment(held_out, 1)), IsBadInput("allowHoldOutLevels"));
  held_out.testing = true;
  Driver(held_out, 1).Play(2);
  EnvironmentOptions options = Level("rooms_collect_good_objects_train");
  const std::string in_training = Driver(options, 1).Play(5);
  options.testing = true;
  EXPECT_FALSE(Driver(options, 1).Play(5) == in_training);
}

TEST_P(DmlabTest, ALevelThatCannotLoadIsBadInput) {
  EXPECT_THAT(ErrorOf(MakeEnvironment(Level("dmlab:nowhere"), 1)), IsBadInput("Level not found"));
  EnvironmentOptions options = Level("psychlab_continuous_recognition");
  for (const char* dataset : {"", "/nowhere"}) {
    options.dataset_path = dataset;
    EXPECT_THAT(ErrorOf(MakeEnvironment(options, 1)), IsBadInput("has no 0001.png"));
  }
  options.dataset_path = "dummy";
  Driver(options, 1).Play(2);
  options.width = 90;
  EXPECT_THAT(ErrorOf(MakeEnvironment(options, 1)), IsBadInput("multiples of 4"));
}

TEST_P(DmlabTest, AMapIsCompiledOnceUnlessItsEntryIsDamaged) {
  EnvironmentOptions options = Level("explore_goal_locations_small");
  options.dmlab_episode_seeds = 1;
  const std::string compiled = Driver(options, 1).Play(3);
  const std::vector<fs::path> entries(fs::directory_iterator(cache_.path()), {});
  ASSERT_EQ(entries.size(), 1);
  fs::create_hard_link(entries[0], cache_.path() / "first");
  EXPECT_TRUE(Driver(options, 2).Play(3) == compiled);
  EXPECT_EQ(fs::hard_link_count(entries[0]), 2);
  std::fstream(entries[0]) << "?";
  EXPECT_TRUE(Driver(options, 3).Play(3) == compiled);
  EXPECT_EQ(fs::hard_link_count(entries[0]), 1);
}

INSTANTIATE_TEST_SUITE_P(, DmlabTest, testing::Values("29", "31", "Real"),
                         [](const auto& test) { return test.param; });

EnvironmentOptions StandInLevel(const std::string& name) {
  return {.level_name = name, .width = 8, .height = 8, .dmlab_path = StandIn("29")};
}

TEST(DmlabStandInTest, EachActionReachesItsControls) {
  const std::map<int, std::string> sets = {
      {9, "move1 move-1 strafe-1 strafe1 yaw-20 yaw20 yaw-20move1 yaw20move1 fire1 "},
      {15,
       "move1 move-1 strafe-1 strafe1 yaw-10 yaw10 yaw-60 yaw60 pitch10 pitch-10 yaw-10move1 "
       "yaw10move1 yaw-60move1 yaw60move1 fire1 "}};
  for (const auto& [size, want] : sets) {
    EnvironmentOptions options = StandInLevel(kShortLevel);
    options.dmlab_action_set = size;
    Driver driver(options, 1);
    driver.Reset();
    std::string got;
    for (int action = 0; action < size; ++action, got += ' ') {
      driver.Step(action);
      for (int i = 0;
           const char* name : {"yaw", "pitch", "strafe", "move", "fire", "jump", "crouch"}) {
        const int amount = static_cast<uint8_t>(driver.frame()[i++]) - 100;
        if (amount != 0) absl::StrAppend(&got, name, amount);
      }
    }
    EXPECT_EQ(got, want);
  }
}

TEST(DmlabStandInTest, AMissingMapOrCompilerDoesNotEndThisProcess) {
  EXPECT_THAT(ErrorOf(MakeEnvironment(StandInLevel("natlab_fixed_large_map"), 1)),
              IsBadInput("Couldn't load maps/natlab_large.bsp"));
  const Variable no_zip("PATH", "/nowhere");
  EXPECT_THAT(ErrorOf(MakeEnvironment(StandInLevel("explore_object_rewards_few"), 1)),
              IsBadInput("needs the zip program"));
}

TEST(DmlabStandInTest, AnotherVersionIsRefused) {
  EnvironmentOptions options = StandInLevel(kShortLevel);
  options.dmlab_path = StandIn("28");
  EXPECT_THAT(ErrorOf(MakeEnvironment(options, 1)), IsBadInput("a version with 28 functions"));
}

TEST(DmlabInstallTest, IsFoundUnaidedOrSaysHowToGetIt) {
  const ScratchFolder home = TemporaryFolder();
  const fs::path python = Must(FindPython(""));
  const Variable none[] = {{"DMLAB_PATH", ""},    {"PYTHONPATH", ""},
                           {"VIRTUAL_ENV", ""},   {"CONDA_PREFIX", ""},
                           {"HOME", home.path()}, {"PATH", home.path() / "env/bin"}};
  EXPECT_THAT(ErrorOf(FindInstall("")), IsBadInput("github.com/google-deepmind/lab"));
  EXPECT_THAT(ErrorOf(FindInstall(home.path())), IsBadInput("has no libdmlab_headless_sw.so"));
  Must(RunToEnd({python, {python, "-m", "venv", "--without-pip", home.path() / "env"}}));
  const fs::path packages = Children(home.path() / "env/lib").at(0) / "site-packages";
  fs::remove(packages);
  fs::create_directory_symlink(StandIn("29"), packages);
  const fs::path package = packages / "deepmind_lab";
  for (const fs::path& given : {fs::path(), packages, package / "", package / kLibraryFile}) {
    EXPECT_EQ(Must(FindInstall(given)), package);
  }
  for (const char* name : {"a b", "$(a)", "a;b"}) {
    fs::create_directory_symlink(package, home.path() / name);
    EXPECT_THAT(ErrorOf(FindInstall(home.path() / name)),
                IsBadInput("characters that a shell reads"));
  }
}

TEST(LevelCacheTest, AReaderSeesAWholeMapWhileOthersWriteIt) {
  const ScratchFolder folder = TemporaryFolder();
  const std::string map(100000, 'm');
  Must(WriteFileAtomically(folder.path() / "made", map));
  const auto share = [&](const char* own) {
    LevelCache cache(folder.path() / "cache");
    for (int i = 0; i < 20; ++i) {
      cache.Write("key", folder.path() / "made");
      ASSERT_TRUE(cache.Fetch("key", folder.path() / own));
      ASSERT_TRUE(Must(ReadFile(folder.path() / own, map.size())) == map);
    }
  };
  const std::future<void> other = std::async(std::launch::async, share, "theirs");
  share("ours");
  other.wait();
}

// FNV-1a's published values for "a" and "foobar" end in 996 and 968, in decimal.
TEST(InstructionTest, WordsAreHashedInOrderAndNoneIsDropped) {
  std::array<int32_t, 3> ids;
  Must(HashWords(" a\n foobar", ids));
  EXPECT_THAT(ids, ElementsAre(997, 969, 0));
  Must(HashWords("foobar a a ", ids));
  EXPECT_THAT(ids, ElementsAre(969, 997, 997));
  EXPECT_THAT(ErrorOf(HashWords("a b c d", ids)),
              IsBadInput("up to 3 words, but this DeepMind Lab level gave: a b c d"));
}

TEST(DmlabNameTest, AnyScriptButNoPath) {
  for (const auto& [name, script] :
       {std::pair("rooms_watermaze", "contributed/dmlab30/rooms_watermaze"),
        std::pair("contributed/dmlab30/rooms_watermaze", "contributed/dmlab30/rooms_watermaze"),
        std::pair("seekavoid_arena_01", "seekavoid_arena_01"),
        std::pair("dmlab:demos/x", "demos/x")}) {
    EXPECT_EQ(Must(FindLevel(name)), (springbok::Level{Family::kDmlab, script}));
  }
  for (const char* name : {"dmlab:/a", "dmlab:../a", "dmlab:a.lua", "dmlab:", "dmlab:a;b"}) {
    EXPECT_THAT(ErrorOf(FindLevel(name)), HasSubstr("not a known level"));
  }
  EXPECT_THAT(ErrorOf(FindLevel("rooms_watermase")), IsBadInput("mean rooms_watermaze?"));
}

}  // namespace
}  // namespace springbok::dmlab
