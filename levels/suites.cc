#include "levels/suites.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "envs/atari/names.h"
#include "envs/dmlab/levels.h"

namespace springbok {
namespace {

// With the level's scores, if it is one of its family's suite.
SuiteLevel Scored(const std::string& name, const Level& level) {
  const bool atari = level.family == Family::kAtari;
  const std::string wanted = atari ? level.game : dmlab::HeldOut(dmlab::ShortName(level.game));
  for (const SuiteLevel& known : atari ? atari::Atari57() : dmlab::Dmlab30()) {
    if (dmlab::HeldOut(known.name) == wanted) return {name, known.random, known.human};
  }
  return {name};
}

// Splits at commas, but for those between the parameters of one of OpenSpiel's games.
std::vector<std::string> SplitLevelNames(const std::string& names) {
  std::vector<std::string> parts;
  for (const std::string_view part : absl::StrSplit(names, ',', absl::SkipWhitespace())) {
    const bool open = !parts.empty() && parts.back().starts_with("openspiel:") &&
                      std::ranges::count(parts.back(), '(') > std::ranges::count(parts.back(), ')');
    (open ? parts.back().append(",") : parts.emplace_back()) += absl::StripAsciiWhitespace(part);
  }
  return parts;
}

absl::StatusOr<Suite> ListedSuite(const std::string& names) {
  Suite suite = {"levels"};
  std::vector<Level> levels;
  const std::vector<std::string> listed = SplitLevelNames(names);
  for (const std::string& name : listed) {
    if (name == "dmlab30" || name == "atari57") {
      return BadInput("--level_name=", name, " is a suite, and cannot be part of a list");
    }
    SB_ASSIGN_OR_RETURN(const Level level, FindLevel(name));
    if (level.has_seats && listed.size() > 1)
      return BadInput(name, " has seats, so it must be a run's only level");
    if (std::ranges::count(levels, level) > 0) return BadInput("--level_name has ", name, " twice");
    levels.push_back(level);
    const bool same_family = level.family == levels[0].family;
    if (!same_family || level.sticky_actions != levels[0].sticky_actions) {
      return BadInput("--level_name cannot have both ", suite.levels[0].name, " and ", name,
                      same_family ? ": only one has sticky actions"
                                  : ": a run's levels are of one game, or all toy tasks");
    }
    suite.levels.push_back(Scored(name, level));
  }
  if (levels.empty()) return BadInput("--level_name names no level");
  const auto scored = [](const SuiteLevel& level) { return level.Normalize(0).has_value(); };
  if (levels.size() > 1 && std::ranges::all_of(suite.levels, scored)) {
    suite.summary =
        levels[0].family == Family::kAtari ? Summary::kMedianAndMean : Summary::kMeanAndCapped;
  }
  return suite;
}

}  // namespace

absl::StatusOr<Suite> FindSuite(const std::string& names, bool testing) {
  if (names == "atari57") return Suite{names, atari::Atari57(), Summary::kMedianAndMean};
  if (names != "dmlab30") return ListedSuite(names);
  Suite suite = {names, dmlab::Dmlab30(), Summary::kMeanAndCapped};
  for (SuiteLevel& level : suite.levels)
    level.name = testing ? dmlab::HeldOut(level.name) : level.name;
  return suite;
}

absl::StatusOr<std::vector<Level>> FindLevels(const std::string& names) {
  SB_ASSIGN_OR_RETURN(const Suite suite, FindSuite(names));
  std::vector<Level> levels;
  for (const SuiteLevel& level : suite.levels) {
    SB_ASSIGN_OR_RETURN(levels.emplace_back(), FindLevel(level.name));
  }
  return levels;
}

bool IsSameLevel(const std::string& a, const std::string& b) {
  const absl::StatusOr<std::vector<Level>> levels = FindLevels(a);
  return levels.ok() && levels == FindLevels(b);
}

}  // namespace springbok
