// Where a command's result goes.
#pragma once

#include <string_view>

#include "common/files.h"
#include "config/settings.h"

namespace springbok {

// --output, or else `usual`. Refuses a place that cannot be written, or where writing would destroy
// a checkpoint, a part of a run, or a file that the command was given.
absl::StatusOr<fs::path> ChooseOutput(const Settings& given, const fs::path& usual);

// With --json, the standard output is from now on for PrintJsonLine alone. Whatever else is written
// there, as by a game or a child process, goes to the standard error.
absl::Status ReserveOutputForJson(const Settings& given);
void PrintJsonLine(std::string_view json);

}  // namespace springbok
