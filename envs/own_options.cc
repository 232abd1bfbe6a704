#include "envs/own_options.h"

#include <algorithm>
#include <regex>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "common/text.h"

namespace springbok {
namespace {

bool IsQuote(char c) { return c == '"' || c == '\''; }
bool IsInName(char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-.", c) || c < 0; }

// Where the quote at `open` is closed, or the end of the text.
size_t EndOfQuote(std::string_view text, size_t open) {
  size_t at = open + 1;
  while (at < text.size() && text[at] != text[open]) at += text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

// Up to the first comma outside quotes and brackets. An apostrophe within a word is no quote.
absl::StatusOr<std::string_view> FirstEntry(std::string_view text) {
  int depth = 0;
  char before = '\0';
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == ',' && depth == 0) return text.substr(0, at);
    if (IsQuote(c) && (depth > 0 || before == '=')) {
      at = EndOfQuote(text, at);
      if (at == text.size()) return BadInput("a quote is not closed");
    }
    if (absl::StrContains("([{", c)) ++depth;
    if (absl::StrContains(")]}", c) && depth > 0) --depth;
    if (!absl::ascii_isspace(c)) before = c;
  }
  if (depth > 0) return BadInput("a bracket is not closed");
  return text;
}

// As in "1 b=2" or "1;b=2", which lack a comma.
bool HidesAnOption(std::string_view value) {
  if (value.empty() || IsQuote(value[0]) || absl::StrContains("([{", value[0])) return false;
  return value.find('=', value.find_first_of(" \t\n;")) != std::string_view::npos;
}

absl::Status AddEntries(std::string_view text, std::map<std::string, std::string>& options) {
  while (!text.empty()) {
    SB_ASSIGN_OR_RETURN(std::string_view entry, FirstEntry(text));
    text.remove_prefix(std::min(entry.size() + 1, text.size()));
    entry = absl::StripAsciiWhitespace(entry);
    if (entry.empty()) continue;
    const size_t equals = entry.find('=');
    const std::string_view name = absl::StripAsciiWhitespace(entry.substr(0, equals));
    const std::string_view value = absl::StripAsciiWhitespace(entry.substr(equals + 1));
    if (equals == std::string_view::npos || name.empty() || !std::ranges::all_of(name, IsInName) ||
        value.starts_with('=') || HidesAnOption(value)) {
      return BadInput("at \"", Printable(entry),
                      "\" it must look like name=value,name=value, with a list in brackets, and "
                      "in quotes a text that has a comma or an =");
    }
    if (!options.emplace(name, value).second) return BadInput("it has ", name, " twice");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::map<std::string, std::string>> ParseOwnOptions(std::string_view text) {
  std::map<std::string, std::string> options;
  const absl::Status status = AddEntries(text, options);
  if (status.ok()) return options;
  return BadInput("--env_options=", Printable(text), " is not valid; ", status.message());
}

absl::StatusOr<std::string> Unquote(const std::string& value) {
  if (value.empty() || !IsQuote(value[0])) return value;
  std::string text;
  if (EndOfQuote(value, 0) + 1 == value.size() &&
      absl::CUnescape(value.substr(1, value.size() - 2), &text)) {
    return text;
  }
  return BadInput("--env_options: ", Printable(value), " is not one quoted text with C's escapes");
}

bool NamesCode(std::string_view level) {
  const bool two_colons = std::ranges::count(level, ':') > 1;
  if (level.starts_with("pettingzoo:")) {
    // A game of PettingZoo's own, such as pettingzoo.classic.chess_v6, is like an id of
    // Gymnasium's.
    static const std::regex kOwnGame(R"(pettingzoo:(pettingzoo\.[a-z]+|mpe2)\.[a-z_]+_v\d+)");
    return !std::regex_match(level.begin(), level.end(), kOwnGame);
  }
  return level.starts_with("plugin:") || (level.starts_with("gym:") && two_colons);
}

absl::Status CheckMayLoadCode(const EnvironmentOptions& options, const std::string& level) {
  if (options.named_here || !NamesCode(level)) return absl::OkStatus();
  return BadInput(
      "this run's level is code, which is loaded only if this command names it; if you trust it, "
      "add --level_name=",
      Printable(level));
}

}  // namespace springbok
