#include "envs/python.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_split.h"
#include "common/process.h"
#include "common/text.h"

namespace springbok {

std::vector<fs::path> PathsIn(const char* variable) {
  const char* value = std::getenv(variable);
  std::vector<fs::path> paths;
  for (const std::string_view path : absl::StrSplit(value ? value : "", ':', absl::SkipEmpty())) {
    paths.emplace_back(path);
  }
  return paths;
}

std::vector<fs::path> PackageFolders() {
  std::vector<fs::path> prefixes;
  for (const fs::path& python : PathsIn("SPRINGBOK_PYTHON"))
    prefixes.push_back(python.parent_path().parent_path());
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    std::ranges::copy(PathsIn(variable), std::back_inserter(prefixes));
  }
  for (const fs::path& home : PathsIn("HOME")) prefixes.push_back(home / ".local");
  for (const fs::path& bin : PathsIn("PATH")) prefixes.push_back((bin / "..").lexically_normal());
  std::vector<fs::path> folders = PathsIn("PYTHONPATH");
  for (const fs::path& prefix : prefixes) {
    std::error_code ignored;
    for (const fs::directory_entry& python : fs::directory_iterator(prefix / "lib", ignored)) {
      if (!python.path().filename().string().starts_with("python")) continue;
      folders.push_back(python.path() / "site-packages");
      folders.push_back(python.path() / "dist-packages");
    }
  }
  return folders;
}

absl::StatusOr<fs::path> FindPython(const std::string& given) {
  const char* installed_into = std::getenv("SPRINGBOK_PYTHON");  // Set by the wheel's command.
  const fs::path usual =
      installed_into ? installed_into : InstallPrefix() / "share/python/bin/python";
  const std::vector<fs::path> names =
      given.empty() ? std::vector<fs::path>{usual, "python3"}
                    : std::vector<fs::path>{given, fs::path(given) / "bin/python"};
  for (const fs::path& name : names) {
    if (fs::path found = FindProgram(name); !found.empty()) return found;
  }
  if (given.empty())
    return BadInput("there is no python3 on the PATH; name a Python with --python");
  return BadInput("--python=", Printable(given), " is not a program");
}

}  // namespace springbok
