#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <vector>

#include "absl/log/log.h"
#include "app/roles.h"
#include "app/verbs.h"
#include "common/console.h"
#include "common/events.h"
#include "common/signals.h"
#include "config/arguments.h"
#include "config/help.h"
#include "config/usage.h"
#include "launch/remote.h"
#include "levels/registry.h"

namespace springbok {
namespace {

absl::Status Print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  return absl::OkStatus();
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
  const command::Id id = CommandOf(options.config);
  SB_RETURN_IF_ERROR(CheckUsed(given, id));
  if (id == command::kTest) return RunTestMode(given);
  if (id == command::kWorkers) return RunWorkers(given);
  return id == command::kActor ? RunActorRole(given) : RunLearnerRole(given);
}

// The exit status.
absl::StatusOr<int> Run(const std::vector<std::string>& arguments) try {
  if (arguments.size() == 1) {
    if (const std::optional<std::string> answer = AnswerForSsh(arguments[0]))
      return std::puts(answer->c_str()) < 0;
    if (arguments[0] == "worker") return RunWorker();
  }
  SB_RETURN_IF_ERROR(Dispatch(arguments));
  return 0;
} catch (const std::exception& error) {
  return FailureOf(error);
}

// Destroying LibTorch's tables of operators takes a tenth of a second in every process. This ends
// the process before that, but after the exit handlers that are registered later, such as a
// plug-in's. A sanitizer reports from one that was registered earlier.
void SkipUnloadingLibraries() {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  on_exit(
      [](int status, void* /*unused*/) {
        std::fflush(nullptr);
        std::_Exit(status);
      },
      nullptr);
#endif
}

// Python names itself in this variable. If it is killed, its runs save and stop.
void StopWithParent() {
  constexpr const char* kVariable = "SPRINGBOK_PARENT";
  const char* parent = std::getenv(kVariable);
  if (parent == nullptr) return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (parent != std::to_string(getppid())) AdoptStopSignal(SIGTERM);
  unsetenv(kVariable);
}

int Main(int argc, char** argv) {
  prctl(PR_SET_NAME, "springbok");  // An actor that was started by /proc/self/exe would be "exe".
  SkipUnloadingLibraries();
  AdoptEventChannel();
  CatchStopSignals();
  StopWithParent();
  InitConsole();
  ConfigureProcess();
  ConfigureEnvironments();
  const absl::StatusOr<int> result = Run({argv + 1, argv + argc});
  ShowLiveLine("");
  if (result.ok()) return *result;
  if (absl::IsCancelled(result.status())) return 128 + StopSignal();
  ReportError(result.status());
  return absl::IsInvalidArgument(result.status()) ? 2 : 1;
}

}  // namespace
}  // namespace springbok

int main(int argc, char** argv) { return springbok::Main(argc, argv); }
