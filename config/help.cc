#include "config/help.h"

#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "config/table.h"

namespace springbok {
namespace {

constexpr std::string_view kUsage = R"(Springbok trains reinforcement-learning agents with IMPALA.

Usage:
  springbok [flags]                  trains, with a learner and its actors on this machine
  springbok --mode=test [flags]      plays whole games with a run's newest checkpoint
  springbok --help | --version
)";

constexpr std::string_view kExamples = R"(
Examples:
  springbok --flagfile=configs/pong.flags
  springbok --level_name=breakout --total_environment_frames=1e7 --logdir=runs/breakout
  springbok --job_name=learner --task=0 --num_actors=1 & springbok --job_name=actor --task=0

Exit status: 0 done, 2 bad flags or input, 1 failure, 128 + signal.
)";

constexpr std::string_view kMarkdownHead = R"(# Flags

<!-- Written by: build/bin/springbok --help=markdown > docs/flags.md -->

Flags are written `--name=value` or `--name value`; switches as `--name`, `--noname` or
`--name=false`. Counts accept `1e9`. The exit status is 0 when done, 2 for bad flags or input, 1 for a
failure, and 128 plus the number of a signal.

A value comes from the first of these that has one:

1. The command line and its flagfiles. A later flag overrides an earlier one.
2. The checkpoint that is resumed or tested; for an actor, the learner.
3. The default. For Atari these are the settings of the IMPALA paper.

A flagfile has one flag to a line, and `#` starts a comment. A value may stand in quotes, or in
`$'...'` with C escapes. A flagfile may name another, which is looked for beside it first.
Those in `configs/` are found from any folder.

A resumed run may not change the flags marked *fixed*. Those marked *local* describe a machine, so
they are never taken from a checkpoint or the learner.

A flag that would change another family's levels, such as `--frame_stack` for a `gym:` level, is
refused, and so is another command's, such as `--output` in training. Any other flag that has no effect
on the level, the role or the mode is named in a warning at the start, with the reason. A flagfile may
serve several commands and machines, so of its flags only those are named that are stored with the run,
differ from the default, and are left unused by the level or by another setting. Those of a run's
`config.flags` are never named.
)";

std::string Wrapped(std::string_view text) {
  constexpr size_t kWidth = 100;
  constexpr std::string_view kIndent = "     ";
  std::string out;
  std::string line(kIndent);
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (line.size() + 1 + word.size() > kWidth) out += std::exchange(line, kIndent) + "\n";
    absl::StrAppend(&line, " ", word);
  }
  return out + line + "\n";
}

// Empty if it has none.
std::string DescribeDefaults(const Setting& setting) {
  std::vector<std::string> parts = {setting.plain_default};
  for (const ConditionalValue& value : setting.defaults) {
    if (!value.when.test) parts.clear();  // It always holds, so no earlier one is ever taken.
    parts.push_back(value.words);
  }
  return absl::StrJoin(parts, "; ");
}

}  // namespace

std::string HelpText() {
  std::string text(kUsage);
  for (const Verb& verb : AllVerbs()) {
    absl::StrAppendFormat(&text, "  springbok %-24s %s\n",
                          absl::StrCat(verb.name, " ", verb.operands), verb.summary);
  }
  text += kExamples;
  std::string_view group;
  for (const Setting* flag : AllSettings()) {
    if (std::exchange(group, flag->group) != flag->group)
      absl::StrAppend(&text, "\n", group, ":\n");
    absl::StrAppend(&text, "  --", flag->name);
    if (!flag->choices.empty()) absl::StrAppend(&text, "=", flag->choices);
    const std::string usual = DescribeDefaults(*flag);
    absl::StrAppend(&text, usual.empty() ? "" : "  (default: " + usual + ")", "\n",
                    Wrapped(flag->help));
  }
  return text;
}

std::string HelpMarkdown() {
  std::string text(kMarkdownHead);
  std::string_view group;
  for (const Setting* flag : AllSettings()) {
    if (std::exchange(group, flag->group) != flag->group) {
      absl::StrAppend(&text, "\n## ", group,
                      "\n\n| Flag | Default | Values | Meaning |\n|---|---|---|---|\n");
    }
    const std::string values = absl::StrReplaceAll(
        flag->allowed, {{"a whole number from ", ""}, {"a number from ", ""}, {"one of ", ""}});
    absl::StrAppend(&text, "| `--", flag->name, "` | ", DescribeDefaults(*flag), " | ", values,
                    " | ", flag->help, flag->HasScope(kUnchanging) ? " *Fixed.*" : "",
                    (flag->scope & kStored) == kLocal ? " *Local.*" : "", " |\n");
  }
  return text;
}

}  // namespace springbok
