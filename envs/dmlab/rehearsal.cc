#include "envs/dmlab/rehearsal.h"

#include <chrono>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "absl/log/log.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/signals.h"
#include "common/text.h"
#include "envs/dmlab/install.h"
#include "envs/dmlab/levels.h"

namespace springbok::dmlab {
namespace {

constexpr double kPatienceSeconds = 120;

absl::Status RunToEnd(const std::vector<std::string>& arguments) {
  SB_ASSIGN_OR_RETURN(const std::unique_ptr<Process> process,
                      Process::Start({arguments[0], arguments}));
  std::string output;
  for (WaitClock waited; waited.Seconds() < kPatienceSeconds;) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    const std::optional<int> status = process->Poll();
    output += process->TakeOutput();
    if (status == 0) return absl::OkStatus();
    if (status == Process::kCannotStart) return Failure("cannot run ", arguments[0]);
    if (status == 128 + SIGKILL) return Failure("a trial start of DeepMind Lab was killed");
    if (status) return BadInput(output.empty() ? "it " + DescribeExit(*status) : LastLines(output));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return Failure("DeepMind Lab did not start within ", kPatienceSeconds, " seconds");
}

}  // namespace

absl::Status Rehearse(const fs::path& runfiles, const std::string& script,
                      const EnvironmentOptions& options) {
  static std::mutex mutex;
  static std::set<std::vector<std::string>> passed;
  const std::vector<std::string> arguments = {
      (InstallPrefix() / "lib" / "springbok_dmlab_rehearsal").string(), runfiles.string(), script,
      options.dataset_path, options.testing ? "test" : "train"};
  if (const std::scoped_lock lock(mutex); passed.contains(arguments)) return absl::OkStatus();
  if (NeedsDataset(script)) SB_RETURN_IF_ERROR(CheckDataset(options.dataset_path));
  SB_RETURN_IF_ERROR(RunToEnd(arguments));
  if (NeedsDataset(script) && options.dataset_path == "dummy") {
    LOG(WARNING) << "with --dataset_path=dummy, no score with " << ShortName(script)
                 << " is comparable";
  }
  const std::scoped_lock lock(mutex);
  passed.insert(arguments);
  return absl::OkStatus();
}

}  // namespace springbok::dmlab
