// What must hold for every row of config/table.inc.
#include <algorithm>
#include <set>
#include <tuple>

#include "common/spec.h"
#include "config/arguments.h"
#include "config/inherit.h"
#include "config/resolve.h"
#include "config/run_facts.h"
#include "config/stored.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

// Each conditional default is taken by one of these.
std::vector<Settings> VariedRuns() {
  std::vector<Settings> runs;
  for (const char* level : {"pong", "ALE/Pong-v5", "Pong-v4", "pong,boxing", "dmlab30", "catch",
                            "sc2:MoveToBeacon", "sc2:Simple64", "gym:A-v0", "plugin:a.so"})
    runs.push_back({.level_name = level});
  // And Atari with each choice or switch that a default might depend on.
  for (const Setting* setting : AllSettings()) {
    const auto count = setting->is_switch ? 2 : std::ranges::count(setting->choices, '|') + 1;
    for (int i = 0; count > 1 && i < count; ++i) {
      const std::string text = ChoiceAt(setting->is_switch ? "true|false" : setting->choices, i);
      Must(setting->Parse(text, runs.emplace_back()));
      EXPECT_EQ(setting->Format(runs.back()), text) << setting->name;
    }
  }
  for (const char* level : {"gym:A-v0", "sc2:MoveToBeacon"})
    runs.push_back({.level_name = level, .loss = PolicyLoss::kVtrace});
  runs.push_back({.sync_every = 2});
  runs.push_back({.level_name = "smac:3m"});
  runs.push_back({.league_size = 0, .fixed_opponents = "random"});
  runs.push_back({.replay_bytes = 1'000'000});
  return runs;
}

// With discrete actions if there are no `action_values`.
Spec SpecWith(int action_values, ObservationKind kind = ObservationKind::kVector, int inputs = 4) {
  return {{{.kind = kind, .shape = {inputs}}},
          {{.kind = action_values > 0 ? HeadKind::kGaussian : HeadKind::kCategorical,
            .size = action_values > 0 ? action_values : 2}}};
}

Settings ParseSaved(const std::string& text) {
  const ScratchFolder folder = TemporaryFolder();
  Must(WriteFileAtomically(folder.path() / "a.flags", text));
  return Must(ParseArguments(std::vector<std::string>{"--flagfile", folder.path() / "a.flags"}));
}

TEST(SettingsTableTest, EveryRowIsWellFormed) {
  for (const Setting* setting : AllSettings()) {
    SCOPED_TRACE(setting->name);
    EXPECT_TRUE(setting->help.ends_with('.'));
    EXPECT_THAT(setting->allowed, testing::Not(testing::EndsWith("from 0 to 0")));
    EXPECT_EQ(setting->needs.words.empty(), !setting->needs.test);
    // A checkpoint must hold what it is compared by, and what an old one is given.
    if (setting->HasScope(kToActors | kUnchanging | kShapesTask) ||
        !setting->if_not_stored.empty()) {
      EXPECT_TRUE(setting->HasScope(kInCheckpoint));
    }
    if (setting->HasScope(kShapesTask)) {
      EXPECT_TRUE(setting->HasScope(kBindsActors));
    }
    if (setting->HasScope(kToOwnActors | kBindsActors)) {
      EXPECT_NE(setting->used_by & command::kActor, 0U);
    }
  }
}

TEST(SettingsTableTest, EveryPlainDefaultIsAllowedAndReadsBack) {
  for (const Setting* setting : AllSettings()) {
    Settings settings;
    Must(setting->Parse(setting->plain_default, settings));
    EXPECT_EQ(ToFlags(settings), (Flags{{std::string(setting->name), setting->plain_default}}));
  }
}

TEST(SettingsTableTest, EveryConditionalValueIsTakenSomewhereAndIsAllowed) {
  std::vector<RunFacts> runs;
  const std::vector<Spec> specs = {SpecWith(0, ObservationKind::kImage), SpecWith(1),
                                   SpecWith(99, ObservationKind::kVector, 200)};
  for (const Settings& run : VariedRuns())
    for (const Spec& spec : specs) runs.push_back(Must(RunFacts::Of(run, 8, &spec)));
  for (const Setting* setting : AllSettings()) {
    for (const auto* values : {&setting->defaults, &setting->if_not_stored}) {
      for (const ConditionalValue& value : *values) {
        const auto run =
            std::ranges::find_if(runs, [&](RunFacts& facts) { return value.when.Holds(facts); });
        ASSERT_NE(run, runs.end()) << setting->name << ": " << value.words;
        Settings settings;
        value.assign(*run, settings);
        Must(setting->Parse(setting->Format(settings), settings));
      }
    }
  }
}

TEST(SettingsTableTest, MoreActionValuesStartNarrowerAndLearnSlower) {
  for (const auto& [values, deviation, rate] : std::vector<std::tuple<int, double, double>>{
           {1, 1, 1e-3}, {3, 1, 1e-3}, {5, 0.5, 5e-4}, {8, 0.31, 3.1e-4}, {99, 0.15, 1.5e-4}}) {
    const Spec spec = SpecWith(values);
    RunFacts facts = Must(RunFacts::Of({.level_name = "gym:A-v0"}, 8, &spec));
    EXPECT_EQ(facts.Get(&Settings::initial_deviation), deviation) << values;
    EXPECT_EQ(facts.Get(&Settings::learning_rate), rate) << values;
  }
}

TEST(SettingsTableTest, ARunComesBackFromItsConfigAndItsCheckpointOnAnotherMachine) {
  for (const Settings& given : VariedRuns()) {
    const Config config = Must(Resolve(given, {}, 8));
    const Settings saved = ParseSaved(ToFlagfile(Select(ToSettings(config), kInConfig)));
    EXPECT_EQ(ToFlags(Must(Resolve(saved, {}, 3)), kInConfig), ToFlags(config, kInConfig));
    const Flags stored = ToFlags(config, kInCheckpoint);
    const Config resumed = Must(Resolve({}, Must(ReadStoredSettings(stored)), 3));
    EXPECT_EQ(ToFlags(resumed, kInCheckpoint), stored);
  }
}

TEST(SettingsTableTest, NumbersHaveOneSpelling) {
  for (const auto& [typed, kept] : Flags{{"6e-4", "0.0006"},
                                         {"0.00000001", "1e-08"},
                                         {" +1.0 ", "1"},
                                         {"0.30000000000000004", "0.30000000000000004"}}) {
    EXPECT_EQ(ToFlags(Must(FromFlags({{"learning_rate", typed}}, kInConfig))).at("learning_rate"),
              kept);
  }
  EXPECT_EQ(Must(FromFlags({{"seed", "8999999999999999999"}}, kInConfig)).seed,
            8999999999999999999);
  // As an int it would be 1.
  EXPECT_THAT(ErrorOf(FromFlags({{"batch_size", "4294967297"}}, kInConfig)),
              IsBadInput("from 1 to 1e7"));
}

TEST(SettingsTableTest, ADefaultFollowsASettingThatComesLaterInTheTable) {
  EXPECT_EQ(Must(Resolve({.level_name = "catch"}, {}, 1)).width, 5);
  const Settings deep = {.level_name = "catch", .model = ModelChoice{Architecture::kDeep}};
  EXPECT_EQ(Must(Resolve(deep, {}, 1)).width, 40);
}

TEST(SettingsTableTest, AnotherOptimizerDropsOnlyTheValuesThatFollowIt) {
  const Settings stored = Select(ToSettings(Must(Resolve({}, {}, 1))), kInCheckpoint);
  const auto dropped = [&](kernels::Optimizer optimizer) {
    const Settings kept = Must(Inherit({.optimizer = optimizer}, stored));
    std::set<std::string> names;
    for (const auto& [name, value] : ToFlags(stored)) {
      if (!FindSetting(name)->IsIn(kept)) names.insert(name);
    }
    return names;
  };
  EXPECT_THAT(dropped(kernels::Optimizer::kAdam),
              testing::ElementsAre("decay", "epsilon", "momentum"));
  EXPECT_THAT(dropped(kernels::Optimizer::kRmsProp), testing::IsEmpty());
}

}  // namespace
}  // namespace springbok
