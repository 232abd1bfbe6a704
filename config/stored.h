// Reading the settings that a checkpoint holds.
#pragma once

#include "config/settings.h"

namespace springbok {

// The one way to read them. Settings that are newer than the checkpoint get the values that
// reproduce what its run did.
absl::StatusOr<Settings> ReadStoredSettings(const Flags& flags);

}  // namespace springbok
