#include "envs/python.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/process.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr double kAnswerSeconds = 30;

// As python3 and python3.11 are, and python3-config is not.
bool IsPythonName(std::string_view name) {
  return absl::ConsumePrefix(&name, "python3") &&
         name.find_first_not_of(".0123456789") == std::string_view::npos;
}

// The wheel's, the active environment's, and those on the PATH.
std::vector<fs::path> InstalledPythons() {
  std::vector<fs::path> pythons = PathsIn("SPRINGBOK_PYTHON");
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    for (const fs::path& prefix : PathsIn(variable)) pythons.push_back(prefix / "bin/python");
  }
  // Links to one Python differ only if they are in different folders, as virtual environments are.
  std::set<std::pair<fs::path, fs::path>> seen;
  for (const fs::path& bin : PathsIn("PATH")) {
    std::vector<fs::path> programs = Children(bin);
    std::erase_if(programs, [](const fs::path& p) { return !IsPythonName(p.filename().native()); });
    std::ranges::sort(programs);
    for (const fs::path& program : programs) {
      std::error_code ignored;
      if (seen.emplace(fs::canonical(bin, ignored), fs::canonical(program, ignored)).second)
        pythons.push_back(program);
    }
  }
  return pythons;
}

// Its sys.path without the working folder, or nothing if it does not run. Each is asked once.
std::vector<fs::path> SearchPathOf(const fs::path& python) {
  static std::mutex mutex;
  static std::map<fs::path, std::vector<fs::path>> answers;
  const std::scoped_lock lock(mutex);
  const auto [answer, fresh] = answers.try_emplace(python);
  if (!fresh) return answer->second;
  // A NUL on each side of a folder keeps it apart from whatever else Python prints.
  const std::string code =
      R"(import os, sys; os.write(1, os.fsencode("\0".join(["", *sys.path, ""]))))";
  const std::string printed = RunToEnd({python, {python, "-c", code}}, kAnswerSeconds).value_or("");
  for (const std::string_view folder : absl::StrSplit(printed, '\0')) {
    if (folder.starts_with('/')) answer->second.emplace_back(folder);
  }
  return answer->second;
}

}  // namespace

std::vector<fs::path> PathsIn(const char* variable) {
  const char* value = std::getenv(variable);
  std::vector<fs::path> paths;
  for (const std::string_view path : absl::StrSplit(value ? value : "", ':', absl::SkipEmpty())) {
    paths.emplace_back(path);
  }
  return paths;
}

std::optional<fs::path> FindPackageFolder(const std::function<bool(const fs::path&)>& has) {
  for (const fs::path& folder : PathsIn("PYTHONPATH")) {
    if (has(folder)) return folder;
  }
  for (const fs::path& python : InstalledPythons()) {
    for (const fs::path& folder : SearchPathOf(python)) {
      if (has(folder)) return folder;
    }
  }
  return std::nullopt;
}

// Our own copy of the package comes first, so that its version is ours. The working folder is next.
Command PythonCommand(const fs::path& python, const std::string& module,
                      const std::vector<std::string>& arguments) {
  const std::string code = "import sys; sys.path.insert(0, sys.argv.pop(1)); import springbok." +
                           module + " as m; m.main()";
  Command command = {python,
                     {python, "-u", "-c", code, InstallPrefix() / "share/springbok/python"}};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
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
