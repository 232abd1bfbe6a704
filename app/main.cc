#include <sys/prctl.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "app/bench.h"
#include "app/help.h"
#include "app/roles.h"
#include "app/sc2_probe.h"
#include "common/console.h"
#include "common/signals.h"
#include "common/text.h"
#include "levels/registry.h"

namespace springbok {
namespace {

absl::Status Print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  return absl::OkStatus();
}

absl::Status RunVerb(const std::string& verb, std::span<const std::string> arguments) {
  const std::map<std::string, absl::Status (*)(const Settings&)> verbs = {
      {"bench", RunBench}, {"sc2-probe", RunSc2Probe}};
  if (!verbs.contains(verb)) {
    const auto name = [](std::string* out, const auto& entry) { *out += entry.first; };
    return BadInput("'", Printable(verb), "' is not a known command; there are ",
                    absl::StrJoin(verbs, ", ", name), ", and flags look like --name=value");
  }
  SB_ASSIGN_OR_RETURN(const Settings given, ParseArguments(arguments));
  return verbs.at(verb)(given);
}

absl::Status Dispatch(std::span<const std::string> arguments) {
  const auto has = [&](std::string_view word) { return std::ranges::count(arguments, word) > 0; };
  if (has("--help") || has("-help") || has("-h") || has("--helpfull")) return Print(HelpText());
  if (has("--help=markdown")) return Print(HelpMarkdown());
  if (has("--version") || has("-version")) return Print("springbok " SPRINGBOK_VERSION "\n");

  if (!arguments.empty() && !arguments[0].starts_with('-')) {
    return RunVerb(arguments[0], arguments.subspan(1));
  }
  SB_ASSIGN_OR_RETURN(const Settings given, ParseArguments(arguments));
  SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(given));
  if (options.mode == Mode::kTest) return RunTestMode(given);
  return options.job == Job::kActor ? RunActorRole(given) : RunLearnerRole(given);
}

absl::Status Guarded(int argc, char** argv) try {
  return Dispatch(std::vector<std::string>(argv + 1, argv + argc));
} catch (const std::exception& error) {
  return FailureOf(error);
}

int Main(int argc, char** argv) {
  prctl(PR_SET_NAME, "springbok");  // An actor that was started by /proc/self/exe would be "exe".
  CatchStopSignals();
  InitConsole();
  ConfigureProcess();
  ConfigureEnvironments();
  const absl::Status status = Guarded(argc, argv);
  ShowLiveLine("");
  if (status.ok()) return 0;
  if (absl::IsCancelled(status)) return 128 + StopSignal();
  LOG(ERROR) << status.message();
  return absl::IsInvalidArgument(status) ? 2 : 1;
}

}  // namespace
}  // namespace springbok

int main(int argc, char** argv) { return springbok::Main(argc, argv); }
