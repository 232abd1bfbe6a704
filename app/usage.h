// Which commands take the flags that only some have a use for.
#pragma once

#include <string_view>

#include "app/arguments.h"

namespace springbok {

// Refuses a flag that `command` would ignore. A command is a verb, or a value of --mode.
absl::Status CheckUsed(const Settings& given, std::string_view command);

}  // namespace springbok
