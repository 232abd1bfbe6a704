#include "envs/environment.h"

#include <cmath>

#include "absl/strings/str_join.h"

namespace springbok {

absl::Status Environment::Reset(ObservationView out) {
  absl::Status status = Begin(out);
  running_ = status.ok();
  return status;
}

absl::StatusOr<StepResult> Environment::Step(ActionView action, ObservationView out) {
  if (!running_) return Failure("an environment was stepped without a running episode");
  if (!spec_.Allows(action.choices) ||
      action.values.size() != static_cast<size_t>(spec_.action_values())) {
    return Failure("action [", absl::StrJoin(action.choices, ", "), "] does not fit ",
                   Describe(spec_));
  }
  running_ = false;
  SB_ASSIGN_OR_RETURN(const StepResult result, Advance(action, out));
  if (!std::isfinite(result.reward))
    return Failure("an environment gave a reward of ", result.reward);
  running_ = result.outcome == Outcome::kRunning;
  return result;
}

}  // namespace springbok
