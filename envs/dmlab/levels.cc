#include "envs/dmlab/levels.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace springbok::dmlab {
namespace {

constexpr std::string_view kSuiteFolder = "contributed/dmlab30/";
constexpr std::string_view kClassics =
    "lt_chasm lt_hallway_slope lt_horseshoe_color lt_space_bounce_hard nav_maze_random_goal_01 "
    "nav_maze_random_goal_02 nav_maze_random_goal_03 nav_maze_static_01 nav_maze_static_02 "
    "nav_maze_static_03 seekavoid_arena_01 stairway_to_melon";

bool IsInSuite(std::string_view name) {
  return std::ranges::any_of(Dmlab30(), [&](const SuiteLevel& level) {
    return name == level.name || name == HeldOut(level.name);
  });
}

}  // namespace

// The scores are those of Espeholt et al. (2018), as scalable_agent has them.
const std::vector<SuiteLevel>& Dmlab30() {
  static const std::vector<SuiteLevel> kLevels = {
      {"rooms_collect_good_objects_train", 0.073, 10},
      {"rooms_exploit_deferred_effects_train", 8.501, 85.65},
      {"rooms_select_nonmatching_object", 0.312, 65.9},
      {"rooms_watermaze", 4.065, 54},
      {"rooms_keys_doors_puzzle", 4.135, 53.8},
      {"language_select_described_object", -0.07, 389.5},
      {"language_select_located_object", 1.929, 280.7},
      {"language_execute_random_task", -5.913, 254.05},
      {"language_answer_quantitative_question", -0.33, 184.5},
      {"lasertag_one_opponent_small", -0.224, 12.65},
      {"lasertag_three_opponents_small", -0.214, 18.55},
      {"lasertag_one_opponent_large", -0.083, 18.6},
      {"lasertag_three_opponents_large", -0.102, 31.5},
      {"natlab_fixed_large_map", 2.173, 36.9},
      {"natlab_varying_map_regrowth", 2.989, 24.45},
      {"natlab_varying_map_randomized", 7.346, 42.35},
      {"skymaze_irreversible_path_hard", 0.1, 100},
      {"skymaze_irreversible_path_varied", 14.4, 100},
      {"psychlab_arbitrary_visuomotor_mapping", 0.163, 58.75},
      {"psychlab_continuous_recognition", 0.224, 58.3},
      {"psychlab_sequential_comparison", 0.129, 39.5},
      {"psychlab_visual_search", 0.085, 78.5},
      {"explore_object_locations_small", 3.575, 74.45},
      {"explore_object_locations_large", 4.673, 65.65},
      {"explore_obstructed_goals_small", 6.76, 206},
      {"explore_obstructed_goals_large", 2.61, 119.5},
      {"explore_goal_locations_small", 7.66, 267.5},
      {"explore_goal_locations_large", 3.14, 194.5},
      {"explore_object_rewards_few", 2.073, 77.7},
      {"explore_object_rewards_many", 2.438, 106.7}};
  return kLevels;
}

std::string HeldOut(std::string_view name) {
  return absl::ConsumeSuffix(&name, "_train") ? std::string(name) + "_test" : std::string(name);
}

std::vector<std::string> KnownNames() {
  std::vector<std::string> names = absl::StrSplit(kClassics, ' ');
  for (const SuiteLevel& level : Dmlab30()) {
    names.push_back(level.name);
    if (HeldOut(level.name) != level.name) names.push_back(HeldOut(level.name));
  }
  return names;
}

std::optional<std::string> ScriptOf(std::string_view name) {
  const bool named = absl::ConsumePrefix(&name, "dmlab:") || name.starts_with("contributed/");
  if (IsInSuite(name)) return std::string(kSuiteFolder).append(name);
  if (!named && std::ranges::count(KnownNames(), name) == 0) return std::nullopt;
  // DMLab would also take the path of a Lua file, and a peer or a checkpoint may not name code.
  const bool plain = std::ranges::all_of(
      name, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-/", c); });
  if (!plain || name.empty() || name.starts_with('/')) return std::nullopt;
  return std::string(name);
}

std::string_view ShortName(std::string_view script) {
  return absl::StripPrefix(script, kSuiteFolder);
}

bool NeedsDataset(std::string_view script) {
  return ShortName(script) == "psychlab_arbitrary_visuomotor_mapping" ||
         ShortName(script) == "psychlab_continuous_recognition";
}

}  // namespace springbok::dmlab
