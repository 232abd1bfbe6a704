#include "config/stored.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "config/run_facts.h"

namespace springbok {
namespace {

// The first release read a value of --env_options as text, unless it was JSON or one of a few
// words. Whether this one still means the same.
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

// Rewrites such an --env_options in today's syntax. It was split at every comma that a name
// followed.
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

absl::StatusOr<Settings> ReadStoredSettings(const Flags& flags) {
  SB_ASSIGN_OR_RETURN(Settings stored, FromFlags(flags, kInCheckpoint));
  if (flags.empty()) return stored;
  SB_ASSIGN_OR_RETURN(RunFacts facts, RunFacts::Of(stored));
  // The syntax of --env_options changed in the release that brought --widen_input_scale.
  if (stored.env_options && !stored.widen_input_scale.has_value())
    stored.env_options = QuoteTexts(*stored.env_options, facts.family());
  for (const Setting* setting : AllSettings()) {
    if (!setting->IsIn(stored)) facts.SetLastThatHolds(setting->if_not_stored, stored);
  }
  return stored;
}

}  // namespace springbok
