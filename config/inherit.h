// Taking a checkpoint's settings into another run or a test.
#pragma once

#include "config/settings.h"

namespace springbok {

// `stored`, as defaults for a command that may name another level, or change a setting on which
// other defaults depend, such as the optimizer. What belonged to the old one is left out.
absl::StatusOr<Settings> Inherit(const Settings& given, const Settings& stored);

}  // namespace springbok
