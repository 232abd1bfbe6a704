// Checks that one row of the table cannot make while it parses.
#pragma once

#include "config/settings.h"

namespace springbok {

// Refuses a text that a checkpoint could not give back as it is.
absl::Status CheckStorable(const Settings& given);

// Refuses a computed default that is outside its range.
absl::Status CheckAllowed(const Config& config);

// Refuses settings that contradict each other, a malformed address, and a --logdir inside a run.
absl::Status CheckConsistent(const Config& config);

}  // namespace springbok
