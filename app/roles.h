// What a process does, by --mode and --job_name.
#pragma once

#include <functional>

#include "app/options.h"

namespace springbok {

inline constexpr const char* kRunsFolder = "runs";

// Tries one environment and the model, so that their faults show before anything is started.
absl::StatusOr<Plan> TryLocally(const Options& options, const Compute& compute);

absl::Status RunActorRole(const Settings& given);

// A benchmark's view of a run: called after each update. An error ends the run. With one, the run
// prints nothing but warnings.
using Observer = std::function<absl::Status(const Counters&, const Inbox&)>;

// The learner, and with --task=-1 its actors too.
absl::Status RunLearnerRole(const Settings& given, const Observer& observe = {});

absl::Status RunTestMode(const Settings& given);

}  // namespace springbok
