// What a process does, by --mode and --job_name.
#pragma once

#include "app/options.h"

namespace springbok {

absl::Status RunActorRole(const Settings& given);

// A learner, and with --task=-1 its actors, and the other learners if nothing else starts them.
// With `observe`, as for a benchmark, the run prints nothing but warnings.
absl::Status RunLearnerRole(const Settings& given, const Observer& observe = {});

// Starts the processes of --workers_csv_path, and looks after them until the run ends.
absl::Status RunWorkers(const Settings& given);

absl::Status RunTestMode(const Settings& given);

}  // namespace springbok
