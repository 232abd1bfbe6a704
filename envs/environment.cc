#include "envs/environment.h"

#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_join.h"
#include "common/events.h"

namespace springbok {

void ConfigureEnvironments() {
  // Actors are one to a core, so Mesa's threads would only be in the way.
  setenv("LP_NUM_THREADS", "0", 0);
  // Line buffering gets a game's output into the pipe in order, and before any abort. A supervised
  // process may also be killed in the middle of a line.
  std::setvbuf(stdout, nullptr, HasSupervisor() ? _IONBF : _IOLBF, 0);
  // Each instance of DeepMind Lab leaves a few descriptors behind.
  if (rlimit files = {}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

absl::Status Environment::Reset(ObservationView out) {
  absl::Status status = Begin(out);
  running_ = status.ok();
  return status;
}

absl::StatusOr<StepResult> Environment::Step(ActionView action, ObservationView out) {
  if (!running_) return Failure("an environment was stepped without a running episode");
  if (!spec_.Allows(action.choices) || action.values.size() != action_values_) {
    return Failure("action [", absl::StrJoin(action.choices, ", "), "] does not fit ",
                   Describe(spec_));
  }
  running_ = false;
  SB_ASSIGN_OR_RETURN(const StepResult result, Advance(action, out));
  SB_RETURN_IF_ERROR(CheckReward(result.reward));
  running_ = result.outcome == Outcome::kRunning;
  return result;
}

}  // namespace springbok
