// Where a command's result goes.
#pragma once

#include <string_view>

#include "common/files.h"
#include "config/settings.h"

namespace springbok {

// --output, or else `usual`. Refuses a place that cannot be written, or where writing would destroy
// a checkpoint, a part of a run, or a file that the command was given.
absl::StatusOr<fs::path> ChooseOutput(const Settings& given, const fs::path& usual);

// To the standard output, whole: a log message would be cut short.
void PrintLine(std::string_view text);

}  // namespace springbok
