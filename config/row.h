// What a row of config/table.inc can say, and how it becomes a Setting.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/text.h"
#include "config/table.h"

namespace springbok {

// {condition, value}, or a function with words that describe it.
template <typename T>
struct RowValue {
  Condition when;
  T value = {};
  T (*compute)(RunFacts&) = nullptr;
  std::string_view words;
};

struct NumberRange {
  double least = 0;
  double most = 0;
};

template <typename T>
struct Row {
  // The plain default.
  T value = {};
  // Other defaults. The last whose condition holds is taken. They may depend on any other setting,
  // before or after this one, but not in a circle.
  std::vector<RowValue<T>> defaults;
  // For a checkpoint from before this setting: the value that reproduces what its run did. Where no
  // condition holds, it gets the default.
  std::vector<RowValue<T>> if_not_stored;
  // A number has a range, unless it has choices.
  NumberRange range;
  // Separated by '|'. An enum's are in the order of its values.
  std::string_view choices;
  // Bits of Scope.
  unsigned scope = kProcess;
  // Whose levels it applies to; empty for all. For another's it is refused if it goes to actors.
  std::vector<Family> families;
  // Without this it has no effect.
  Condition needs;
  // The commands that it has an effect on. If left out: `only_for`, or else command::kLearning.
  unsigned used_by = 0;
  // If there are any, the other commands refuse all but its default.
  std::vector<command::Id> only_for;
  std::string_view help;
};

template <typename T>
class TypedSetting final : public Setting {
 public:
  TypedSetting(std::optional<T> Settings::* field, Row<T> row)
      : field_(field), value_(std::move(row.value)), range_(row.range) {
    choices = row.choices;
    is_switch = std::is_same_v<T, bool>;
    allowed = DescribeAllowed();
    plain_default = ToText(value_);
    defaults = Untyped(row.defaults);
    if_not_stored = Untyped(row.if_not_stored);
    scope = row.scope;
    families = std::move(row.families);
    needs = std::move(row.needs);
    only_for = std::move(row.only_for);
    for (const command::Id id : only_for) used_by |= id;
    if (only_for.empty()) used_by = command::kLearning;
    if (row.used_by != 0) used_by = row.used_by;
    help = row.help;
  }

  const void* AddressIn(const Settings& settings) const override { return &(settings.*field_); }
  bool IsIn(const Settings& settings) const override { return (settings.*field_).has_value(); }
  void Erase(Settings& settings) const override { (settings.*field_).reset(); }
  void Copy(const Settings& from, Settings& to) const override { to.*field_ = from.*field_; }
  void SetPlainDefault(Settings& settings) const override { settings.*field_ = value_; }
  std::string Format(const Settings& settings) const override {
    return ToText((settings.*field_).value());
  }

  absl::Status Parse(std::string_view text, Settings& settings) const override {
    std::optional<T> value = FromText(text);
    if (!value)
      return BadInput("--", name, "=", Printable(text), " is not valid; it must be ", allowed);
    settings.*field_ = std::move(value);
    return absl::OkStatus();
  }

 private:
  static constexpr bool kIsList = std::is_same_v<T, std::vector<int>>;
  static constexpr bool kIsModel = std::is_same_v<T, ModelChoice>;

  bool InRange(double number) const {
    return !choices.empty() || (number >= range_.least && number <= range_.most);
  }

  std::optional<T> FromText(std::string_view text) const {
    const std::optional<int> choice = FindChoice(choices, text);
    if (!choices.empty() && !choice && !(kIsModel && NamesFile(text))) return std::nullopt;
    if constexpr (kIsModel) {
      return choice ? T{static_cast<Architecture>(*choice)} : T{.file = std::string(text)};
    } else if constexpr (kIsList) {
      const std::optional<std::vector<int64_t>> numbers = ParseWholeNumbers(text);
      const auto in_range = [&](int64_t number) { return InRange(static_cast<double>(number)); };
      if (numbers && std::ranges::all_of(*numbers, in_range))
        return T(numbers->begin(), numbers->end());
    } else if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(choice.value());
    } else if constexpr (std::is_same_v<T, bool>) {
      if (bool on = false; absl::SimpleAtob(absl::StripAsciiWhitespace(text), &on)) return on;
    } else if constexpr (std::is_integral_v<T>) {
      const std::optional<int64_t> number = ParseWholeNumber(text);
      if (number && InRange(static_cast<double>(*number))) return static_cast<T>(*number);
    } else if constexpr (std::is_same_v<T, double>) {
      if (double number = 0; absl::SimpleAtod(text, &number) && InRange(number)) return number;
    } else {
      return T(text);
    }
    return std::nullopt;
  }

  std::string ToText(const T& value) const {
    if constexpr (kIsModel) {
      if (!value.file.empty()) return value.file;
      return ChoiceAt(choices, static_cast<int>(value.architecture));
    } else if constexpr (kIsList) {
      return absl::StrJoin(value, ",");
    } else if constexpr (std::is_enum_v<T>) {
      return ChoiceAt(choices, static_cast<int>(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_same_v<T, double>) {
      return FormatNumber(value);
    } else {
      return absl::StrCat(value);
    }
  }

  std::string DescribeAllowed() const {
    if (is_switch) return "true or false";
    if (!choices.empty()) {
      return absl::StrCat("one of ", absl::StrReplaceAll(choices, {{"|", ", "}}),
                          kIsModel ? ", or a file such as torso.pt" : "");
    }
    if (kIsList)
      return absl::StrCat("whole numbers from ", range_.least, " to ", range_.most,
                          " with commas between them");
    if (!std::is_arithmetic_v<T>) return "";
    return absl::StrReplaceAll(absl::StrCat(std::is_integral_v<T> ? "a whole number" : "a number",
                                            " from ", range_.least, " to ", range_.most),
                               {{"e+0", "e"}, {"e+", "e"}, {"e-0", "e-"}});
  }

  std::vector<ConditionalValue> Untyped(const std::vector<RowValue<T>>& values) const {
    std::vector<ConditionalValue> untyped;
    untyped.reserve(values.size());
    for (const RowValue<T>& one : values) {
      auto assign = [this, value = one.value, compute = one.compute](RunFacts& facts,
                                                                     Settings& settings) {
        settings.*field_ = compute != nullptr ? compute(facts) : value;
      };
      untyped.push_back({one.when, std::move(assign),
                         one.words.empty()
                             ? absl::StrCat(ToText(one.value), " for ", one.when.words)
                             : std::string(one.words)});
    }
    return untyped;
  }

  std::optional<T> Settings::* field_;
  T value_;
  NumberRange range_;
};

}  // namespace springbok
