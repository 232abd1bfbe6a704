// Checks that come before any process is started.
#pragma once

#include "app/options.h"

namespace springbok {

// Tries one environment and the model, for a learner and its own actors, and for an actor alone.
absl::StatusOr<Plan> TryLocally(const Options& options, const Compute& compute,
                                std::vector<std::string>* notes = nullptr);
absl::Status TryActing(const Options& options);
// The same for a test. Returns the levels' spec.
absl::StatusOr<Spec> TryPlaying(const Options& options);

// Whether each of several levels loads, unless a partial suite was asked for.
absl::Status CheckLevelsLoad(const Options& options);

// What to show of a user's environment at the start.
std::vector<std::string> NotesOn(const Players& players, Family family);

// Whether there are actors for every learner and every level.
absl::Status CheckEnoughActors(const Options& options);

}  // namespace springbok
