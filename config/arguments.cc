#include "config/arguments.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/files.h"
#include "common/text.h"
#include "config/other_names.h"
#include "config/stored.h"
#include "config/table.h"

namespace springbok {
namespace {

constexpr size_t kMaxFlagfileBytes = 1 << 20;
constexpr int kMaxFlagfileDepth = 16;
constexpr int kMaxFlagfiles = 256;

struct Assignment {
  const Setting* flag = nullptr;
  std::optional<std::string> value;
};

absl::Status UnknownFlag(std::string_view name) {
  if (const OtherName* other = FindOtherName(std::string(name))) {
    return BadInput("--", name, " is not a known flag; did you mean --", other->ours, "?",
                    other->caveat.empty() ? "" : " ", other->caveat);
  }
  std::vector<std::string> names;
  for (const Setting* setting : AllSettings()) names.emplace_back(setting->name);
  const std::string nearest = Nearest(name, names);
  return BadInput("--", Printable(name), " is not a known flag; ",
                  nearest.empty() ? "--help lists them" : "did you mean --" + nearest + "?");
}

// `word` is -name or --name.
absl::StatusOr<Assignment> Identify(std::string_view word, std::optional<std::string> value) {
  std::string_view name = word;
  if (!absl::ConsumePrefix(&name, "--") && !absl::ConsumePrefix(&name, "-")) {
    return BadInput("'", Printable(word), "' is not a flag; flags look like --name=value");
  }
  if (const Setting* flag = FindSetting(name)) {
    if (flag->is_switch && !value) value = "true";
    return Assignment{flag, std::move(value)};
  }
  const Setting* negated = name.starts_with("no") ? FindSetting(name.substr(2)) : nullptr;
  if (negated != nullptr && negated->is_switch && !value) return Assignment{negated, "false"};
  return UnknownFlag(name);
}

// A bare value ends at a comment. A quoted one is taken as it stands; one in $'...' has C escapes.
absl::StatusOr<std::string> ParseValue(std::string_view text) {
  const bool escaped = absl::ConsumePrefix(&text, "$'");
  if (!escaped && !text.starts_with('"') && !text.starts_with('\'')) {
    const size_t comment = std::min(text.find(" #"), text.find("\t#"));
    text = absl::StripAsciiWhitespace(text.substr(0, comment));
    if (absl::StrContains(text, " --")) return BadInput("a flagfile takes one flag to a line");
    return std::string(text);
  }
  const char quote = escaped ? '\'' : text[0];
  if (!escaped) text.remove_prefix(1);
  const size_t end = text.find(quote);
  if (end == std::string_view::npos) return BadInput("a quote is not closed");
  const std::string_view rest = absl::StripAsciiWhitespace(text.substr(end + 1));
  if (!rest.empty() && rest[0] != '#')
    return BadInput("there is more text after the closing quote");
  std::string value(text.substr(0, end));
  if (escaped && !absl::CUnescape(text.substr(0, end), &value))
    return BadInput("an escape is wrong");
  return value;
}

absl::StatusOr<Assignment> ParseLine(std::string_view line) {
  const size_t end = line.find_first_of("= \t");
  std::string_view rest = absl::StripAsciiWhitespace(line.substr(std::min(end, line.size())));
  std::optional<std::string> value;
  if (absl::ConsumePrefix(&rest, "=") || (!rest.empty() && rest[0] != '#')) {
    const std::string_view text = absl::StripAsciiWhitespace(rest);
    const bool only_comment = text.starts_with('#') && text.size() < rest.size();
    SB_ASSIGN_OR_RETURN(value, ParseValue(only_comment ? "" : text));
  }
  return Identify(line.substr(0, end), std::move(value));
}

// A shell leaves the ~ of --logdir=~/runs as it is.
std::string ExpandHome(const std::string& value) {
  const char* home = std::getenv("HOME");
  const bool in_home = home != nullptr && (value == "~" || value.starts_with("~/"));
  return in_home ? home + value.substr(1) : value;
}

FlagSource SourceOf(const fs::path& file) {
  if (file.empty()) return FlagSource::kCommandLine;
  std::error_code ignored;
  const bool in_run = fs::exists(file.parent_path() / "metrics.jsonl", ignored) ||
                      fs::exists(file.parent_path() / "checkpoints", ignored);
  return in_run && file.filename() == "config.flags" ? FlagSource::kRunConfig
                                                     : FlagSource::kFlagfile;
}

class Parser {
 public:
  // `file` holds the assignment, and is empty for the command line. A flagfile that it names is
  // looked for beside it first, and among the installed ones last.
  absl::Status Assign(const Assignment& assignment, const fs::path& file, int depth) {
    const Setting& flag = *assignment.flag;
    if (!assignment.value) return BadInput("--", flag.name, " needs a value");
    const std::string value = ExpandHome(*assignment.value);
    if (flag.name == "flagfile") {
      for (const fs::path& base :
           {file.parent_path(), fs::path(), InstallPrefix() / "share" / "springbok"}) {
        if (std::error_code ignored; fs::exists(base / value, ignored))
          return ReadFlagfile(base / value, depth + 1);
      }
      return ReadFlagfile(value, depth + 1);
    }
    settings_.sources[flag.name] = SourceOf(file);
    return flag.Parse(value, settings_);
  }

  const Settings& settings() const { return settings_; }

 private:
  absl::Status ReadFlagfile(const fs::path& path, int depth) {
    if (depth > kMaxFlagfileDepth || ++files_ > kMaxFlagfiles) {
      return BadInput("--flagfile=", path.string(), " is nested too deeply; does it name itself?");
    }
    const absl::StatusOr<std::string> contents = ReadFile(path, kMaxFlagfileBytes);
    if (!contents.ok()) return BadInput("--flagfile: ", contents.status().message());
    const std::optional<std::string> decoded = DecodeText(*contents);
    if (!decoded) return BadInput("--flagfile=", path.string(), " is not UTF-8 text");
    const std::string_view text = *decoded;
    const char separator = text.find('\n') == std::string_view::npos ? '\r' : '\n';
    for (int number = 0; std::string_view line : absl::StrSplit(text, separator)) {
      ++number;
      line = absl::StripAsciiWhitespace(line);
      if (line.empty() || line[0] == '#') continue;
      const absl::StatusOr<Assignment> assignment = ParseLine(line);
      absl::Status status =
          assignment.ok() ? Assign(*assignment, path, depth) : assignment.status();
      if (status.ok()) continue;
      if (std::exchange(located_, true)) return status;
      return BadInput(path.string(), ":", number, ": ", status.message());
    }
    return SourceOf(path) == FlagSource::kRunConfig ? AddWhatTheRunPredates() : absl::OkStatus();
  }

  // So that a run's config.flags repeats that run, like its checkpoint, whatever the defaults
  // become.
  absl::Status AddWhatTheRunPredates() {
    SB_ASSIGN_OR_RETURN(const Settings stored, ReadStoredSettings(ToFlags(settings_)));
    for (const Setting* setting : AllSettings()) {
      if (setting->IsIn(settings_) || !setting->IsIn(stored)) continue;
      setting->Copy(stored, settings_);
      settings_.sources[setting->name] = FlagSource::kRunConfig;
    }
    return absl::OkStatus();
  }

  Settings settings_;
  int files_ = 0;
  bool located_ = false;  // An error names only the innermost file.
};

bool TakesAsValue(const Assignment& assignment, const std::string& word) {
  if (!assignment.value) return !word.starts_with("--");
  return assignment.value == "true" && (word == "true" || word == "false");
}

std::string Quote(const std::string& value) {
  const auto none = [&](auto test) { return std::ranges::none_of(value, test); };
  if (none([](char c) { return absl::ascii_iscntrl(c) || c == '\''; })) {
    return value.find_first_of(" #\"$") == std::string::npos ? value : "'" + value + "'";
  }
  return "$'" + absl::StrReplaceAll(absl::CEscape(value), {{"\\'", "\\047"}}) + "'";
}

}  // namespace

absl::StatusOr<Settings> ParseArguments(std::span<const std::string> arguments,
                                        std::vector<std::string>* operands) {
  Parser parser;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (operands != nullptr && !word.starts_with('-')) {
      operands->push_back(word);
      continue;
    }
    const size_t equals = word.find('=');
    std::optional<std::string> value;
    if (equals != std::string::npos) value = word.substr(equals + 1);
    SB_ASSIGN_OR_RETURN(Assignment assignment, Identify(word.substr(0, equals), value));
    if (!value && i + 1 < arguments.size() && TakesAsValue(assignment, arguments[i + 1])) {
      assignment.value = arguments[++i];
    }
    SB_RETURN_IF_ERROR(parser.Assign(assignment, {}, 0));
  }
  return parser.settings();
}

std::string ToFlagfile(const Settings& settings) {
  std::string text;
  std::string_view group;
  for (const Setting* setting : AllSettings()) {
    if (!setting->IsIn(settings)) continue;
    if (std::exchange(group, setting->group) != setting->group) {
      absl::StrAppend(&text, text.empty() ? "" : "\n", "# ", group, "\n");
    }
    absl::StrAppend(&text, "--", setting->name, "=", Quote(setting->Format(settings)), "\n");
  }
  return text;
}

}  // namespace springbok
