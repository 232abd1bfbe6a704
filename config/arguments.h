// The command line and flagfiles.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "config/settings.h"

namespace springbok {

// Takes --name=value, --name value, --name and --noname, with one dash or two, and reads each
// --flagfile in its place. The result has only the flags that were given. Other words go to
// `operands`, or are refused without it.
absl::StatusOr<Settings> ParseArguments(std::span<const std::string> arguments,
                                        std::vector<std::string>* operands = nullptr);

// A flagfile that ParseArguments reads back as `settings`.
std::string ToFlagfile(const Settings& settings);

}  // namespace springbok
