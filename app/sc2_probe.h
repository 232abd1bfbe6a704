#pragma once

#include "app/arguments.h"

namespace springbok {

// `springbok sc2-probe`: reaches StarCraft II, and says what it sees there.
absl::Status RunSc2Probe(const Settings& given);

}  // namespace springbok
