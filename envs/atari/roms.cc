#include "envs/atari/roms.h"

#include <cstdlib>

#include "envs/python.h"

namespace springbok::atari {

fs::path FindRom(const std::string& game, const std::string& given) {
  const std::string file = game + ".bin";
  const char* variable = std::getenv("ALE_ROMS_DIR");
  const fs::path named = given.empty() && variable != nullptr ? variable : given;
  std::error_code ignored;
  if (!named.empty()) return fs::is_regular_file(named, ignored) ? named : named / file;
  std::vector<fs::path> folders = {InstallPrefix() / "share/roms"};
  for (const fs::path& home : PathsIn("HOME"))
    folders.push_back(home / ".cache/springbok/ale/ale_py/roms");
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / file, ignored)) return folder / file;
  }
  const fs::path rom = "ale_py/roms" / fs::path(file);
  const std::optional<fs::path> packages =
      FindPackageFolder([&](const fs::path& folder) { return fs::exists(folder / rom, ignored); });
  return packages ? *packages / rom : folders[0] / file;
}

}  // namespace springbok::atari
