#include "app/flags.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/reflection.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "common/text.h"

#define SB_GROUP(title)
#define SB_FLAG(type, name, value, scope, rule, help) ABSL_FLAG(type, name, value, help);
#include "app/flag_list.inc"
#undef SB_FLAG
#undef SB_GROUP

namespace springbok {
namespace {

Rule Any() { return {}; }
Rule Range(double least, double most) { return {true, least, most}; }
Rule FileOrOneOf(std::string_view choices) { return {.choices = choices, .or_file = true}; }
Rule OneOf(std::string_view choices) { return {.choices = choices}; }

std::vector<FlagInfo> ListFlags() {
  std::vector<FlagInfo> flags;
  std::string_view group;
#define SB_GROUP(title) group = title;
#define SB_FLAG(type, name, value, scope, rule, help) \
  flags.push_back({group, #name, #type, scope, rule});
#include "app/flag_list.inc"
#undef SB_FLAG
#undef SB_GROUP
  return flags;
}

absl::CommandLineFlag& Reflect(std::string_view name) { return *absl::FindCommandLineFlag(name); }

int IndexOf(const Rule& rule, std::string_view text) {
  const std::vector<std::string_view> choices = absl::StrSplit(rule.choices, '|');
  const auto found = std::ranges::find(choices, text);
  return found == choices.end() ? -1 : static_cast<int>(found - choices.begin());
}

bool Obeys(const Rule& rule, const std::string& value) {
  if (!rule.choices.empty()) return IndexOf(rule, value) >= 0 || (rule.or_file && NamesFile(value));
  double number = 0;
  return !rule.numeric ||
         (absl::SimpleAtod(value, &number) && number >= rule.least && number <= rule.most);
}

std::string Number(double value) {
  return absl::StrReplaceAll(absl::StrCat(value), {{"e+0", "e"}, {"e+", "e"}, {"e-0", "e-"}});
}

}  // namespace

bool AbslParseFlag(std::string_view text, Count* count, std::string* /*error*/) {
  if (absl::SimpleAtoi(text, &count->value)) return true;
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || number != std::floor(number) || std::abs(number) > 9e18) {
    return false;
  }
  count->value = static_cast<int64_t>(number);
  return true;
}

std::string AbslUnparseFlag(Count count) { return absl::StrCat(count.value); }

std::string FlagInfo::help() const { return Reflect(name).Help(); }

std::string FlagInfo::default_value() const { return Reflect(name).DefaultValue(); }

std::string FlagInfo::Allowed() const {
  if (is_switch()) return "true or false";
  if (!rule.choices.empty())
    return "one of " + absl::StrReplaceAll(rule.choices, {{"|", ", "}}) +
           (rule.or_file ? ", or a file such as torso.pt" : "");
  if (!rule.numeric) return "";
  return absl::StrCat(type == "Count" ? "a whole number" : "a number", " from ", Number(rule.least),
                      " to ", Number(rule.most));
}

std::span<const FlagInfo> AllFlags() {
  static const std::vector<FlagInfo> kFlags = ListFlags();
  return kFlags;
}

const FlagInfo* FindFlag(std::string_view name) {
  const auto found = std::ranges::find(AllFlags(), name, &FlagInfo::name);
  return found == AllFlags().end() ? nullptr : &*found;
}

absl::StatusOr<std::string> SetFlag(const FlagInfo& flag, std::string_view text) {
  absl::CommandLineFlag& value = Reflect(flag.name);
  if (std::string error; value.ParseFrom(text, &error) && Obeys(flag.rule, value.CurrentValue())) {
    return value.CurrentValue();
  }
  return BadInput("--", flag.name, "=", Printable(text), " is not valid; it must be ",
                  flag.Allowed());
}

bool NamesFile(std::string_view value) {
  return value.find_first_of("./") != std::string_view::npos;
}

int ChoiceIndex(std::string_view name) {
  return IndexOf(FindFlag(name)->rule, Reflect(name).CurrentValue());
}

}  // namespace springbok
