#include "launch/csv.h"

#include <algorithm>
#include <array>

#include "absl/strings/strip.h"

namespace springbok {
namespace {

std::string_view Trim(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\xC2\xA0", "\xE2\x80\x8B"}) {
      text = absl::StripSuffix(absl::StripPrefix(text, space), space);
    }
  }
  return text;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> CsvReader::NextRow() {
  line_ = next_line_;
  std::vector<std::string> row;
  if (text_.starts_with('#')) TakeUntil("\r\n");
  while (!done() && !TakeLineEnd()) {
    if (row.size() == kMaxColumns) return BadInput("it has more than ", kMaxColumns, " columns");
    SB_ASSIGN_OR_RETURN(row.emplace_back(), NextValue());
    absl::ConsumePrefix(&text_, {&separator_, 1});
  }
  while (!row.empty() && row.back().empty()) row.pop_back();
  return row;
}

absl::StatusOr<std::string> CsvReader::NextValue() {
  const std::array stops = {separator_, '\r', '\n'};
  while (absl::ConsumePrefix(&text_, " ")) {
  }
  if (!absl::ConsumePrefix(&text_, "\""))
    return std::string(Trim(TakeUntil({stops.data(), stops.size()})));
  std::string value;
  while (true) {
    value += TakeUntil("\"\r\n");
    if (done()) return BadInput("a quote is not closed");
    if (TakeLineEnd()) {
      value += '\n';
    } else if (absl::ConsumePrefix(&text_, "\"\"")) {
      value += '"';
    } else {
      break;
    }
  }
  text_.remove_prefix(1);
  if (Trim(TakeUntil({stops.data(), stops.size()})).empty()) return value;
  return BadInput("there is more text after a closing quote");
}

std::string_view CsvReader::TakeUntil(std::string_view stops) {
  const std::string_view taken = text_.substr(0, text_.find_first_of(stops));
  text_.remove_prefix(taken.size());
  return taken;
}

bool CsvReader::TakeLineEnd() {
  const bool ends = absl::ConsumePrefix(&text_, "\r\n") || absl::ConsumePrefix(&text_, "\n") ||
                    absl::ConsumePrefix(&text_, "\r");
  next_line_ += ends;
  return ends;
}

}  // namespace springbok
