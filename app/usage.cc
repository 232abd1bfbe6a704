#include "app/usage.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "app/settings.h"
#include "common/text.h"

namespace springbok {
namespace {

const std::map<std::string, std::vector<std::string_view>>& CommandsByFlag() {
  static const std::map<std::string, std::vector<std::string_view>> kCommands = {
      {"bench_secs", {"bench"}},
      {"checkpoint", {"test", "export"}},
      {"dry_run", {"train"}},
      // A test or an export may be given the command line that began its run.
      {"init_from", {"train", "bench", "test", "export"}},
      {"json", {"test", "status", "check", "bench", "sc2-probe"}},
      {"output", {"test", "report", "export"}},
      {"record", {"test"}},
      {"sc2_map", {"sc2-probe"}}};
  return kCommands;
}

void AppendCommand(std::string* out, std::string_view command) {
  absl::StrAppend(out, command == "train" || command == "test" ? "--mode=" : "", command);
}

}  // namespace

absl::Status CheckUsed(const Settings& given, std::string_view command) {
  for (const auto& [name, commands] : CommandsByFlag()) {
    if (!IsSet(given, name) || std::ranges::count(commands, command) > 0) continue;
    if (name == "checkpoint" && IsSet(given, "init_from")) continue;
    std::string message = absl::StrCat("--", name, "=", Printable(given.at(name)), " is for ",
                                       absl::StrJoin(commands, " or ", AppendCommand), ", not ");
    AppendCommand(&message, command);
    if (name == "checkpoint" && command == "train")
      message += "; a run resumes from its newest, and --init_from starts a new run from any";
    return BadInput(message);
  }
  return absl::OkStatus();
}

}  // namespace springbok
