// Finding the user's Python, and what is installed in it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/process.h"

namespace springbok {

// Of a variable such as PATH.
std::vector<fs::path> PathsIn(const char* variable);

// The first folder of packages that `has` accepts: of $PYTHONPATH, then of the sys.path of the
// active environment's Python, then of each on the PATH. A Python is run only if the search gets to
// it.
std::optional<fs::path> FindPackageFolder(const std::function<bool(const fs::path&)>& has);

// --python, or else the one that the wheel is in or that scripts/build provides, or else python3.
absl::StatusOr<fs::path> FindPython(const std::string& given);

// Calls `main` of a module of Springbok's Python package.
Command PythonCommand(const fs::path& python, const std::string& module,
                      const std::vector<std::string>& arguments = {});

}  // namespace springbok
