#include "absl/strings/str_split.h"
#include "config/arguments.h"
#include "config/resolve.h"
#include "config/unused.h"
#include "config/usage.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

Settings Typed(const std::string& line, const fs::path& flagfile = {}) {
  std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (!flagfile.empty()) words.insert(words.begin(), "--flagfile=" + flagfile.string());
  return Must(ParseArguments(words));
}

// Without what comes before the first flag.
std::string WarningFor(const Settings& given, const Settings& stored = {},
                       std::optional<command::Id> verb = {}) {
  const Config config = Must(Resolve(given, stored, 2));
  const std::vector<UnusedFlag> unused =
      FindUnusedFlags(given, verb.value_or(CommandOf(config)), &config);
  if (unused.empty()) return "";
  const std::string line = DescribeUnusedFlags(unused);
  return line.substr(line.find("--"));
}

TEST(UnusedFlagsTest, EachIsNamedWithItsReasonUntilItHasAnEffect) {
  struct Case {
    std::string flag, unused_with, used_with, reason;
  };
  const std::string beacon = "--level_name=sc2:MoveToBeacon";
  const std::string gym = "--level_name=gym:A-v0";
  for (const auto& [flag, unused_with, used_with, reason] : std::vector<Case>{
           {"--rom_path=roms", gym, "", "only for Atari"},
           {"--noop_max=30", gym, "", "only for Atari"},
           {"--python=py", "--level_name=plugin:a.so", gym, "only for Gymnasium"},
           {"--width=64", "--level_name=cartpole", "--level_name=catch", "only for catch"},
           {"--partial_suite", "", "--level_name=pong,boxing", "only for several levels"},
           {"--noframe_skip_from_id", "", "--level_name=Pong-v4",
            "only for an id with a frame skip"},
           {"--num_action_repeats=5", "--level_name=Pong-v4 --frame_skip_from_id",
            "--level_name=Pong-v4", "only for --noframe_skip_from_id"},
           {"--action_bound_cost=0", "", "--level_name=reach", "only for continuous actions"},
           {"--sc2_host=a", beacon, beacon + " --sc2_port=5000", "only for games at a --sc2_port"},
           {"--sc2_relaunch_episodes=9", beacon + " --sc2_port=5000", beacon, "only for launched"},
           {"--sc2_replay_every=2", beacon, beacon + " --sc2_replay_dir=a",
            "only for a --sc2_replay_dir"},
           {"--sc2_replay_every=2", beacon, beacon + " --task=0", "only for a --sc2_replay_dir"},
           {"--max_policy_lag=9", "--deterministic", "", "only for a run without --deterministic"},
           {"--sc2_race=zerg", beacon, "--level_name=sc2:Simple64", "only for maps other than"},
           {"--sc2_difficulty=hard", beacon, beacon + " --sc2_players=2",
            "only for a game against"},
           {"--replay_capacity=5", gym, gym + " --loss=vtrace",
            "only for a --replay_fraction above 0"},
           {"--normalize_frames=5", "", "--normalize_input", "only for --normalize_input"},
           {"--popart_rate=0.1", gym + " --nopopart", gym, "only for --popart"},
           {"--inference_batch_size=256", "", "--inference=learner",
            "only for --inference=learner"},
           {"--sync_timeout_secs=5", "", "--num_learners=2", "only for several learners"},
           {"--sync_mode=local", "", "--sync_every=2",
            "only for several learners or a --sync_every"},
           {"--sync_interface=eth0", "", "--num_learners=1", "only for several learners"},
           {"--insecure", "--key_file=a", "", "only for several learners or a run without"},
           {"--ssh_config=a", "", "--workers_csv_path=a", "only for a --workers_csv_path"},
           {"--learning_rate=0.0006", "--mode=test", "", "not used by --mode=test"},
           {"--device=cuda", "--mode=test", "", "not used by --mode=test"},
           {"--test_num_episodes=5", "", "--mode=test", "not used by --mode=train"},
           {"--seed=2", "--job_name=actor", "--mode=test", "not used by an actor"},
           {"--rom_path=roms", "--task=0", "--job_name=actor",
            "not used by a learner that starts no"}}) {
    EXPECT_THAT(WarningFor(Typed(absl::StrCat(unused_with, " ", flag))),
                testing::HasSubstr(" (" + reason))
        << flag;
    EXPECT_EQ(WarningFor(Typed(absl::StrCat(used_with, " ", flag))), "") << flag;
  }
}

TEST(UnusedFlagsTest, MomentumIsAdamsBetaOne) {
  EXPECT_EQ(WarningFor(Typed("--optimizer=adam --momentum=0.5")), "");
}

TEST(UnusedFlagsTest, ThoseWithOneReasonStandTogether) {
  EXPECT_EQ(
      WarningFor(Typed("--mode=test --batch_size=2 --level_name=catch --rom_path=a --decay=0.5")),
      "--batch_size, --decay (not used by --mode=test); --rom_path (only for Atari)");
  EXPECT_EQ(WarningFor(Typed("--seed=2 --logdir=a"), {}, command::kBench),
            "--logdir (not used by bench)");
}

TEST(UnusedFlagsTest, AResumedRunIsJudgedByItsOwnSettings) {
  const Settings stored = {.level_name = "catch", .replay_fraction = 0.5};
  EXPECT_EQ(WarningFor(Typed("--replay_capacity=5 --rom_path=a"), stored),
            "--rom_path (only for Atari)");
}

TEST(UnusedFlagsTest, AFlagfileMayServeOtherCommandsAndMachines) {
  const ScratchFolder folder = TemporaryFolder();
  const fs::path file = folder.path() / "config.flags";
  Must(WriteFileAtomically(file,
                           "--level_name=catch\n--rom_path=a\n--test_num_episodes=5\n--noop_max="
                           "30\n--replay_capacity=5\n"));
  EXPECT_EQ(WarningFor(Typed("", file)),
            "--replay_capacity (only for a --replay_fraction above 0)");
  EXPECT_EQ(WarningFor(Typed("--mode=test", file)), "");
  fs::create_directory(folder.path() / "checkpoints");  // Now it is a run's own.
  EXPECT_EQ(WarningFor(Typed("", file)), "");
  EXPECT_THAT(WarningFor(Typed("--replay_capacity=5", file)),
              testing::StartsWith("--replay_capacity"));
}

TEST(UnusedFlagsTest, ShippedFlagfilesAndCopiesOfTheirRunsConfigsAreQuiet) {
  const ScratchFolder folder = TemporaryFolder();
  const fs::path copy = folder.path() / "copy.flags";
  int files = 0;
  for (const auto& shipped : fs::recursive_directory_iterator(SPRINGBOK_SOURCE_DIR "/configs")) {
    if (shipped.path().extension() != ".flags") continue;
    ++files;
    const Config config = Must(Resolve(Typed("", shipped), {}, 2));
    Must(WriteFileAtomically(copy, ToFlagfile(Select(ToSettings(config), kInConfig))));
    for (const fs::path& file : {shipped.path(), copy}) {
      for (const char* line : {"", "--mode=test", "--job_name=actor", "--task=0"})
        EXPECT_EQ(WarningFor(Typed(line, file)), "") << shipped << " " << line;
      EXPECT_EQ(WarningFor(Typed("", file), {}, command::kBench), "") << shipped;
    }
  }
  EXPECT_GE(files, 16);
}

TEST(UnusedFlagsTest, TheFirstReleasesConfigStartsARun) {
  const Settings given = Typed("", SPRINGBOK_SOURCE_DIR "/tests/data/format1/config.flags");
  Must(CheckApplies(given, {}, Family::kToy));
  EXPECT_EQ(WarningFor(given), "");
}

TEST(UnusedFlagsTest, CheckRefusesAllButItsOwn) {
  Must(CheckUsed(Typed("--device=cpu --json --rom_path=a"), command::kCheck));
  EXPECT_THAT(ErrorOf(CheckUsed(Typed("--seed=1"), command::kCheck)),
              IsBadInput("springbok check takes --device, --json and --rom_path, not --seed"));
}

}  // namespace
}  // namespace springbok
