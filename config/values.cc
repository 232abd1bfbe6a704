#include "config/values.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace springbok {

bool NamesFile(std::string_view value) {
  return value.find_first_of("./") != std::string_view::npos;
}

std::optional<int64_t> ParseWholeNumber(std::string_view text) {
  if (int64_t whole = 0; absl::SimpleAtoi(text, &whole)) return whole;
  double number = 0;
  if (!absl::SimpleAtod(text, &number) || number != std::floor(number) || std::abs(number) > 9e18)
    return std::nullopt;
  return static_cast<int64_t>(number);
}

std::optional<std::vector<int64_t>> ParseWholeNumbers(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  if ((text.starts_with('[') && text.ends_with(']')) ||
      (text.starts_with('(') && text.ends_with(')')))
    text = text.substr(1, text.size() - 2);
  std::vector<int64_t> numbers;
  for (const std::string_view part : absl::StrSplit(absl::StripSuffix(text, ","), ',')) {
    const std::optional<int64_t> number = ParseWholeNumber(part);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

std::string FormatNumber(double value) {
  std::string text = absl::StrFormat("%.15g", value);
  if (double read = 0; absl::SimpleAtod(text, &read) && read == value) return text;
  return absl::StrFormat("%.17g", value);
}

std::optional<int> FindChoice(std::string_view choices, std::string_view text) {
  const std::vector<std::string_view> all = absl::StrSplit(choices, '|');
  const auto found = std::ranges::find(all, text);
  if (found == all.end()) return std::nullopt;
  return static_cast<int>(found - all.begin());
}

std::string ChoiceAt(std::string_view choices, int index) {
  const std::vector<std::string_view> all = absl::StrSplit(choices, '|');
  return std::string(all.at(index));
}

}  // namespace springbok
