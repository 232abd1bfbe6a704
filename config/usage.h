// Refusing flags that a command or a level would ignore. config/unused.h finds the harmless rest.
#pragma once

#include "config/commands.h"
#include "levels/registry.h"

namespace springbok {

// Refuses a flag that is only for other commands. `check` refuses all that it does not use.
absl::Status CheckUsed(const Settings& given, command::Id id);

// Refuses a given flag that would change another family's levels, but not this one's, unless the
// run already had that value `before`.
absl::Status CheckApplies(const Settings& given, const Settings& before, Family family);

}  // namespace springbok
