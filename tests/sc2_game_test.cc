// The environment against a launched game: the real one under $SC2PATH, or else the stand-in.
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "actors/actor.h"
#include "common/clock.h"
#include "levels/suites.h"
#include "sc2/commands.h"
#include "sc2/install.h"
#include "tests/support/conformance.h"

namespace springbok::sc2 {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

EnvironmentOptions StandIn(const std::string& map) {
  return {.level_name = "sc2:" + map,
          .num_action_repeats = 8,
          .sc2 = {.path = InstallPrefix() / "sc2_stand_in"}};
}

EnvironmentOptions AnyGame(const std::string& map) {
  EnvironmentOptions options = StandIn(map);
  if (std::getenv("SC2PATH") != nullptr) options.sc2.path = "";
  return options;
}

// Chooses actions by the names of functions and the types of units.
class Script {
 public:
  explicit Script(const EnvironmentOptions& options)
      : scenario_(ScenarioOf(options.level_name.substr(4), options.sc2.race)), driver_(options, 1) {
    driver_.Reset();
  }

  const float* Row(int row) const {
    return reinterpret_cast<const float*>(driver_.frame().data()) + int64_t{row} * kFeatures;
  }
  int Find(int type) const {
    int row = 0;
    while (row < scenario_.rows && Row(row)[kType] != type) ++row;
    return row;
  }
  bool Has(int type) const { return Find(type) < scenario_.rows; }
  bool Can(const std::string& function) const {
    return driver_.frame()[4 * (scenario_.rows * kFeatures + kGlobals) + Index(function)] != 0;
  }
  int CellOf(int row) const {
    const auto along = [&](Feature axis) {
      return std::clamp<int>((Row(row)[axis] + 1) / 2 * kGrid, 0, kGrid - 1);
    };
    return along(kY) * kGrid + along(kX);
  }

  // With every unit that can. `aim` is a cell or a row.
  void Do(const std::string& function, int aim = 0) {
    std::vector<int32_t> choices;
    for (const HeadSpec& head : driver_.environment().spec().heads) {
      const int choice = choices.empty()                  ? Index(function)
                         : choices.size() == kSubjectHead ? scenario_.rows
                                                          : aim;
      choices.push_back(head.UsedWith(Index(function)) ? choice : kUnused);
    }
    last_ = driver_.Step(choices);
    score_ += last_.reward;
    ++steps_;
  }

  bool running() const { return last_.outcome == Outcome::kRunning; }
  Outcome outcome() const { return last_.outcome; }
  float score() const { return score_; }
  int steps() const { return steps_; }
  CommandCounts TakeCounts() { return driver_.environment().TakeCounts(); }

 private:
  int Index(const std::string& function) const {
    return std::ranges::find(scenario_.functions, function, &Function::name) -
           scenario_.functions.begin();
  }

  Scenario scenario_;
  Driver driver_;
  StepResult last_;
  float score_ = 0;
  int steps_ = 0;
};

TEST(Sc2GameTest, EveryMiniGameConforms) {
  for (const Scenario& game : MiniGames()) {
    SCOPED_TRACE(game.map);
    CheckConformance(AnyGame(game.map));
  }
}

TEST(Sc2GameTest, APointIsWhereItsFeaturesSay) {
  Script script(AnyGame("MoveToBeacon"));
  while (script.running()) script.Do("move", script.CellOf(script.Find(317)));
  EXPECT_GE(script.score(), 20);
  EXPECT_NEAR(script.steps(), 240, 1);
  EXPECT_EQ(script.outcome(), Outcome::kTerminated);
}

TEST(Sc2GameTest, FocusedFireKillsRoaches) {
  Script script(AnyGame("DefeatRoaches"));
  while (script.running())
    script.Do(script.Can("attack_unit") ? "attack_unit" : "no_op", script.Find(110) % 64);
  EXPECT_GE(script.score(), 10);
}

TEST(Sc2GameTest, GathersBuildsAndTrains) {
  Script script(AnyGame("BuildMarines"));
  EXPECT_FALSE(script.Can("build_supply_depot") || script.Can("train_marine"));
  for (int cell = 0; script.running() && script.score() < 2; cell = (cell + 37) % 1024) {
    const std::string next = !script.Has(19)   ? "build_supply_depot"
                             : !script.Has(21) ? "build_barracks"
                                               : "train_marine";
    if (script.steps() == 0) {
      script.Do("gather", script.Find(341));
    } else {
      script.Do(script.Can(next) && script.steps() % 20 == 0 ? next : "no_op", cell);
    }
  }
  EXPECT_EQ(script.score(), 2);
}

TEST(Sc2GameTest, AGameAgainstTheBotEarnsItsOutcomeOrIsTruncated) {
  EnvironmentOptions options = StandIn("Simple64");
  Script winner(options);
  while (winner.running()) winner.Do("attack_unit", winner.Find(105));
  EXPECT_EQ(winner.score(), 1);
  Script loser(options);
  while (loser.running()) loser.Do("move", loser.steps() % 2 * 1023);
  EXPECT_EQ(loser.score(), -1);

  options.sc2.max_episode_loops = 40;
  Script brief(options);
  while (brief.running()) brief.Do("no_op");
  EXPECT_EQ(std::tuple(brief.steps(), brief.outcome(), brief.score()),
            std::tuple(5, Outcome::kTruncated, 0));
}

// An installation with one more map, whose file has these contents.
class Sc2OwnMapTest : public testing::Test {
 protected:
  EnvironmentOptions Install(const std::string& map, const std::string& contents) {
    EnvironmentOptions options = StandIn(map);
    const fs::path file = folder_.path() / "Maps" / (map + ".SC2Map");
    fs::create_directories(file.parent_path());
    Must(WriteFileAtomically(file, contents));
    if (!fs::exists(folder_.path() / "Versions"))
      fs::create_directory_symlink(fs::path(options.sc2.path) / "Versions",
                                   folder_.path() / "Versions");
    options.sc2.path = folder_.path();
    return options;
  }
  static float BeaconReturn(const EnvironmentOptions& options) {
    Script script(options);
    while (script.running()) script.Do("move", script.CellOf(script.Find(317)));
    return script.score();
  }

 private:
  ScratchFolder folder_ = TemporaryFolder();
};

TEST_F(Sc2OwnMapTest, AMiniGameKeepsItsScoreUnlessAFlagSaysOtherwise) {
  EXPECT_GE(BeaconReturn(Install("Scored", "MoveToBeacon")), 20);
  EnvironmentOptions options = Install("Narrow", "MoveToBeacon alone");
  EXPECT_GE(BeaconReturn(options), 20);
  options.sc2.reward = Sc2Reward::kOutcome;
  EXPECT_EQ(BeaconReturn(options), 0);
  options.sc2.players = 2;
  EXPECT_THAT(ErrorOf(Must(MakeEnvironment(options, 1))->Reset({})),
              IsBadInput("cannot play Narrow.SC2Map with --sc2_players=2"));
}

TEST_F(Sc2OwnMapTest, AMapInAFolderIsNotTakenForAnotherOfItsName) {
  Install("mini_games/MoveToBeacon", "MoveToBeacon");
  EXPECT_TRUE(Script(Install("mine/MoveToBeacon", "CollectMineralShards")).Has(1680));
  EnvironmentOptions options = Install("mine/Other", "Simple64");
  options.level_name = "sc2:yours/Other";
  EXPECT_THAT(ErrorOf(MakeEnvironment(options, 1)), IsBadInput("is not in"));
}

TEST(Sc2GameTest, AMeleeMapPaysItsScoreIfAskedAndCannotBePlayedAlone) {
  EnvironmentOptions options = StandIn("Simple64");
  options.sc2.reward = Sc2Reward::kScore;
  Script loser(options);
  while (loser.running()) loser.Do("move", loser.steps() % 2 * 1023);
  EXPECT_EQ(loser.score(), -6);
  options.sc2.players = 1;
  EXPECT_THAT(ErrorOf(Must(MakeEnvironment(options, 1))->Reset({})), IsBadInput("--sc2_players=2"));
}

TEST(Sc2GameTest, ACommandThatFailsLaterIsCounted) {
  Script script(StandIn("BuildMarines"));
  script.Do("gather", script.Find(341));
  while (!script.Can("build_supply_depot")) script.Do("no_op");
  EXPECT_EQ(script.TakeCounts(), (CommandCounts{.commands = 1}));
  script.Do("build_supply_depot", script.CellOf(script.Find(18)));
  EXPECT_EQ(script.TakeCounts(), (CommandCounts{.commands = 1, .action_errors = 1}));
}

class Sc2FaultTest : public testing::Test {
 protected:
  void TearDown() override {
    unsetenv("STAND_IN_FAULTS");
    unsetenv("STAND_IN_LOG");
  }
  static EnvironmentOptions With(const char* faults) {
    setenv("STAND_IN_FAULTS", faults, 1);
    EnvironmentOptions options = StandIn("MoveToBeacon");
    options.sc2.timeout_seconds = std::string_view(faults).starts_with("hang") ? 2 : 120;
    return options;
  }
};

TEST_F(Sc2FaultTest, ALostGameIsNamedAndAnotherTakesItsPlace) {
  for (const auto& [fault, words] :
       std::map<std::string, std::string>{{"hang@2", "did not answer within 2 seconds"},
                                          {"die@2", "StarCraft II"},
                                          {"garbage@2", "malformed reply"},
                                          {"wrong_id@2", "answers request"},
                                          {"huge@2", "too large"},
                                          {"limit@2", "limit of 524288 loops"}}) {
    Driver driver(With(fault.c_str()), 1);
    const std::vector<int32_t> wait = {0, kUnused, kUnused};
    driver.Reset();
    driver.Step(wait);
    EXPECT_THAT(ErrorOf(driver.environment().Step({wait}, {})),
                testing::AllOf(testing::StartsWith("UNAVAILABLE"), HasSubstr(words)));
    driver.Reset();
    EXPECT_EQ(driver.Step(wait).outcome, Outcome::kRunning) << fault;
  }
}

TEST_F(Sc2FaultTest, RejectedCommandsAreCounted) {
  Script script(With("reject@3"));
  for (const char* function : {"move", "move", "no_op", "move", "move"}) script.Do(function);
  EXPECT_EQ(script.TakeCounts(), (CommandCounts{.commands = 4, .rejected_commands = 1}));
}

TEST_F(Sc2FaultTest, AnEarlyEndAndAStubAreEndsThatCostNoScore) {
  for (const char* fault : {"early@60", "stub@60"}) {
    Script script(With(fault));
    float before = 0;
    while (script.running()) {
      before = script.score();
      script.Do("move", script.CellOf(script.Find(317)));
    }
    EXPECT_EQ(std::tuple(script.steps(), script.outcome(), script.score()),
              std::tuple(60, Outcome::kTerminated, before));
    EXPECT_GT(before, 0);
    EXPECT_TRUE(script.Has(48)) << "the stub should leave the observation before it";
  }
}

TEST_F(Sc2FaultTest, AnOutcomeCountsEvenIfItComesLateOrInAStub) {
  for (const char* fault : {"early@3", "stub@3"}) {
    EnvironmentOptions options = With(fault);
    options.level_name = "sc2:Simple64";
    Script script(options);
    while (script.running()) script.Do("no_op");
    EXPECT_EQ(std::tuple(script.steps(), script.score()), std::tuple(3, 1)) << fault;
  }
}

class Waiting final : public Policy {
  absl::Status Evaluate(const Batch&, int, Columns, std::span<float>,
                        std::span<float> logits) override {
    logits[1] = kMaskedLogit;
    return absl::OkStatus();
  }
};

TEST_F(Sc2FaultTest, OnlyTheBrokenUnrollIsDroppedAndEndlessLossesFail) {
  const auto play = [](const char* faults) {
    const auto make = [options = With(faults)](uint64_t seed, int64_t) {
      return MakeEnvironment(options, seed);
    };
    return Rollout(Must(MakePlayers(make, 1, 1)), 100, 0);
  };
  Waiting policy;
  Rollout rollout = play("die@150");
  std::vector<int> delivered;
  for (int i = 0; i < 4; ++i) {
    Must(rollout.Run(policy));
    wire::ActorMessage::Rollout message;
    EncodeRollout(rollout, 0, message);
    delivered.push_back(message.block().levels_size());
    EXPECT_EQ(message.episodes_size(), 0) << "a lost game has no return";
  }
  EXPECT_THAT(delivered, ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(ErrorOf(play("garbage@3").Run(policy)), HasSubstr("lost 6 times in a row"));
}

// Each stand-in logs "die" when it gets its first step.
TEST_F(Sc2FaultTest, EveryGameIsSentItsStepBeforeAnyReplyIsRead) {
  constexpr int kGames = 3;
  const ScratchFolder folder = TemporaryFolder();
  const fs::path log = folder.path() / "log";
  setenv("STAND_IN_LOG", log.c_str(), 1);
  const auto stepped = [&] {
    std::ifstream file(log);
    return std::count(std::istream_iterator<std::string>(file), {}, "die");
  };
  // The heartbeat comes before each game's replies are read, and this one lets none be read.
  bool stepping = false;
  const auto heartbeat = [&] { return stepping ? Failure("no reading") : absl::OkStatus(); };
  const EnvironmentOptions options = With("die@1");
  const auto games = Must(MakeVectorEnvironment(options, heartbeat));
  Spec spec;
  for (int column = 0; column < kGames; ++column)
    spec = Must(games->Load(column, {options.level_name, 1, column})).spec;
  Batch batch(spec, {1, kGames});
  for (int column = 0; column < kGames; ++column) {
    Must(games->Reset(batch, 0, column));
    std::ranges::copy(std::array{0, kUnused, kUnused}, batch.Choices(1, column).begin());
  }
  stepping = true;
  std::array<GameState, kGames> states = {};
  EXPECT_THAT(ErrorOf(games->Step(batch, 0, states)), HasSubstr("no reading"));
  for (const double end = Now() + 60; stepped() < kGames && Now() < end;) Must(Pause(0.01));
  EXPECT_EQ(stepped(), kGames);
}

TEST(Sc2NamesTest, PortsAndMaps) {
  EXPECT_THAT(Must(ParsePorts("5000, 5002-5004")), ElementsAre(5000, 5002, 5003, 5004));
  for (const char* wrong : {"0", "70000", "5-3", "five", "1-", "7,7"}) {
    EXPECT_THAT(ErrorOf(ParsePorts(wrong)), IsBadInput("--sc2_port")) << wrong;
  }
  EXPECT_TRUE(IsSameLevel("sc2:movetobeacon", "sc2:mini_games/MoveToBeacon.SC2Map"));
  EXPECT_THAT(ErrorOf(FindLevel("sc2:MoveToBacon")), IsBadInput("sc2:MoveToBeacon"));
  EXPECT_THAT(ErrorOf(FindLevel("sc2:../../secret")), IsBadInput("Maps folder"));
  EXPECT_EQ(Must(FindMap(StandIn("").sc2.path, "simple64", false)).path, "Melee/Simple64.SC2Map");
}

}  // namespace
}  // namespace springbok::sc2
