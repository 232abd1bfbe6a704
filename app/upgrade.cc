#include "app/upgrade.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "levels/suites.h"
#include "sc2/scenarios.h"

namespace springbok {
namespace {

// Whether the value means now what it meant when all but JSON and a few words was text.
bool MeansTheSame(const std::string& value, Family family) {
  constexpr std::array kValues = {"True", "False", "None", "NaN", "Infinity", "-Infinity"};
  constexpr std::array kWords = {"true", "false", "null", "none",     "inf", "nan",
                                 "yes",  "no",    "on",   "infinity", "off"};
  if (std::ranges::count(kValues, value) > 0) return true;
  const bool quoted = value.find_first_of("\" ") != std::string::npos;
  if (nlohmann::json::accept(value)) return family == Family::kGym || !quoted;
  return std::ranges::all_of(value, [](char c) { return absl::ascii_isalpha(c) || c == '_'; }) &&
         std::ranges::count(kWords, absl::AsciiStrToLower(value)) == 0;
}

// Such a text was split at every comma that a name followed.
std::string QuoteTexts(const std::string& text, Family family) {
  std::map<std::string, std::string> options;
  std::string* last = nullptr;
  size_t names = 0;
  for (const std::string_view part : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    if (const size_t equals = part.find('='); equals != std::string_view::npos) {
      last = &options[std::string(absl::StripAsciiWhitespace(part.substr(0, equals)))];
      *last = part.substr(equals + 1);
      ++names;
    } else if (last != nullptr) {
      absl::StrAppend(last, ",", part);
    }
  }
  bool changed = names != options.size();
  for (auto& [name, value] : options) {
    if (MeansTheSame(value, family)) continue;
    value = nlohmann::json(value).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    changed = true;
  }
  return changed ? absl::StrJoin(options, ",", absl::PairFormatter("=")) : text;
}

}  // namespace

Settings Upgrade(Settings stored) {
  // All of the flags below came with this one.
  if (stored.empty() || !stored.emplace("widen_input_scale", "false").second) return stored;
  // Without its level, as when another takes its place, a run may have been of any family.
  std::vector<Level> levels = {{Family::kGym}};
  if (stored.contains("level_name")) levels = FindLevels(stored["level_name"]).value_or(levels);
  const Level& first = levels[0];
  if (first.family == Family::kGym) {
    stored.insert(
        {{"image_layout", "guess"}, {"text_tokens", "words"}, {"action_mask", "at_reset"}});
  }
  if (stored.contains("env_options"))
    stored["env_options"] = QuoteTexts(stored["env_options"], first.family);
  if (std::ranges::any_of(levels, &Level::frame_skip))
    stored.emplace("frame_skip_from_id", "false");
  if (first.family == Family::kSc2 && sc2::ScenarioOf(first.game, Sc2Race::kTerran).general)
    stored.insert({{"sc2_players", "2"}, {"sc2_reward", "outcome"}});
  return stored;
}

}  // namespace springbok
