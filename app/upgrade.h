#pragma once

#include "app/arguments.h"

namespace springbok {

// A checkpoint's settings, with values for the newer flags that reproduce what its run did.
Settings Upgrade(Settings stored);

}  // namespace springbok
