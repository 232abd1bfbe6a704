#include "launch/csv.h"

#include <boost/spirit/home/x3.hpp>

namespace springbok {
namespace {

namespace x3 = boost::spirit::x3;

// Parses the start of `text`, and removes it if it matches.
template <typename Parser, typename... Value>
bool Consume(std::string_view& text, const Parser& parser, Value&... value) {
  const char* next = text.data();
  if (!x3::parse(next, next + text.size(), parser, value...)) return false;
  text.remove_prefix(next - text.data());
  return true;
}

// Leaves `text` at the separator or line end after the value.
absl::StatusOr<std::string> ConsumeValue(std::string_view& text, char separator) {
  const auto end = x3::lit(separator) | x3::eol | x3::eoi;
  // Cells that were pasted from a web page have no-break and zero-width spaces.
  const auto space = (x3::lit(' ') | '\t' | "\u00A0" | "\u200B") - end;
  const auto bare = x3::raw[*(*space >> +(x3::char_ - space - end))];
  const auto in_quotes = ('"' >> x3::char_('"')) | (x3::eol >> x3::attr('\n')) | ~x3::char_('"');
  std::string value;
  Consume(text, *space);
  if (!Consume(text, x3::lit('"'))) {
    Consume(text, bare, value);
  } else if (!Consume(text, *in_quotes >> '"', value)) {
    return BadInput("a quote is not closed");
  }
  if (Consume(text, *space >> &end)) return value;
  return BadInput("there is more text after a closing quote");
}

}  // namespace

absl::StatusOr<std::vector<std::string>> CsvReader::NextRow() {
  line_ = next_line_;
  std::string_view taken = text_;
  std::vector<std::string> row;
  Consume(text_, '#' >> *(x3::char_ - x3::eol));
  while (!Consume(text_, x3::eol | x3::eoi)) {
    if (row.size() == kMaxColumns) return BadInput("it has more than ", kMaxColumns, " columns");
    SB_ASSIGN_OR_RETURN(row.emplace_back(), ConsumeValue(text_, separator_));
    Consume(text_, x3::lit(separator_));
  }
  taken.remove_suffix(text_.size());
  while (Consume(taken, *(x3::char_ - x3::eol) >> x3::eol)) ++next_line_;
  while (!row.empty() && row.back().empty()) row.pop_back();
  return row;
}

}  // namespace springbok
