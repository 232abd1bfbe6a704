// Checks that come before any process is started.
#pragma once

#include "app/options.h"

namespace springbok {

// Tries one environment and the model, for a learner and its own actors, and for an actor alone.
absl::StatusOr<Plan> TryLocally(const Options& options, const Compute& compute);
absl::Status TryActing(const Options& options);

// Whether there are actors for every learner and every level.
absl::Status CheckEnoughActors(const Options& options);

}  // namespace springbok
