#include "config/inherit.h"
#include "app/logdir.h"
#include "config/stored.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

// As a checkpoint of a run with these flags has them.
Settings StoredBy(const Flags& given) {
  const Options options = Must(MakeOptions(Must(FromFlags(given, kInConfig))));
  return Must(ReadStoredSettings(options.learner.stored_flags));
}

TEST(InheritTest, ATestOnAnotherLevelKeepsStickyActionsThatTheRunChose) {
  const auto tested_with = [](const Flags& run, const std::string& level) {
    return Must(OptionsToPlay({.level_name = level}, StoredBy(run)))
        .environment.sticky_action_probability;
  };
  EXPECT_EQ(tested_with({{"sticky_action_probability", "0.1"}}, "boxing"), 0.1);
  EXPECT_EQ(tested_with({{"level_name", "ALE/Pong-v5"}, {"sticky_action_probability", "0"}},
                        "ALE/Boxing-v5"),
            0);
  EXPECT_EQ(tested_with({{"level_name", "pong"}}, "ALE/Pong-v5"), 0.25);
  EXPECT_EQ(tested_with({{"level_name", "ALE/Pong-v5"}}, "pong"), 0);
}

TEST(InheritTest, AnotherLevelOrOptimizerChangesOnlyWhatItImplies) {
  const Settings stored = StoredBy({{"entropy_cost", "0.07"},
                                    {"noop_max", "3"},
                                    {"full_action_space", "true"},
                                    {"num_actors", "2"},
                                    {"envs_per_actor", "1"}});
  const Settings given = {.level_name = "atari57", .optimizer = kernels::Optimizer::kAdam};
  const Options options = Must(MakeOptions(given, Must(Inherit(given, stored))));
  EXPECT_THAT(
      ToFlags(options.config, kInCheckpoint),
      testing::IsSupersetOf(Flags{
          {"entropy_cost", "0.07"}, {"noop_max", "3"}, {"momentum", "0.9"}, {"epsilon", "1e-08"}}));
  EXPECT_GE(options.learner.num_actors * options.acting.environments, 57);
}

}  // namespace
}  // namespace springbok
