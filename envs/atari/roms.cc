#include "envs/atari/roms.h"

#include <cstdlib>

#include "absl/strings/ascii.h"
#include "common/process.h"
#include "envs/python.h"

namespace springbok::atari {
namespace {

// For a Python whose folder cannot be guessed, as behind pyenv's shims.
fs::path AskPython() {
  const std::string code = "import importlib.util as u; print(u.find_spec('ale_py').origin)";
  const fs::path python = FindProgram("python3");
  const std::string origin = RunToEnd({python, {python, "-c", code}}).value_or("");
  return fs::path(absl::StripAsciiWhitespace(origin)).parent_path() / "roms";
}

}  // namespace

fs::path FindRom(const std::string& game, const std::string& given) {
  const std::string file = game + ".bin";
  const char* variable = std::getenv("ALE_ROMS_DIR");
  const fs::path named = given.empty() && variable != nullptr ? variable : given;
  std::error_code ignored;
  if (!named.empty()) return fs::is_regular_file(named, ignored) ? named : named / file;
  std::vector<fs::path> folders = {InstallPrefix() / "share/roms"};
  for (const fs::path& home : PathsIn("HOME"))
    folders.push_back(home / ".cache/springbok/ale/ale_py/roms");
  if (!fs::exists(folders[0] / file, ignored)) {
    static const fs::path kAsked = AskPython();
    for (const fs::path& packages : PackageFolders()) folders.push_back(packages / "ale_py/roms");
    if (kAsked.is_absolute()) folders.push_back(kAsked);
  }
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / file, ignored)) return folder / file;
  }
  return folders[0] / file;
}

}  // namespace springbok::atari
