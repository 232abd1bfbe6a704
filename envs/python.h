// Finding the user's Python, and what is installed in it.
#pragma once

#include <string>
#include <vector>

#include "common/files.h"

namespace springbok {

// Of a variable such as PATH.
std::vector<fs::path> PathsIn(const char* variable);

// Where packages may be: $PYTHONPATH, and then the sys.path of the active environment's Python and
// of each on the PATH.
std::vector<fs::path> PackageFolders();

// --python, or else the one that the wheel is in or that scripts/build provides, or else python3.
absl::StatusOr<fs::path> FindPython(const std::string& given);

}  // namespace springbok
