// Where the game and its maps are.
#pragma once

#include <string>
#include <vector>

#include "common/files.h"

namespace springbok::sc2 {

struct Install {
  fs::path root;
  fs::path program;
};

// `path` is --sc2_path: the game's folder, or its program. Without it, $SC2PATH or ~/StarCraftII.
absl::StatusOr<Install> FindInstall(const std::string& path);

struct Map {
  std::string path;  // The path to send to the game.
  fs::path file;     // Empty if it is not on this machine.
};

// `name` is a file, or a map under the Maps folder of the game at `path`, at any depth and with or
// without its extension. One that is not found is an error, unless `optional`.
absl::StatusOr<Map> FindMap(const std::string& path, const std::string& name, bool optional);

// Reads --sc2_port: ports and ranges, as in 5000,5002-5005.
absl::StatusOr<std::vector<int>> ParsePorts(const std::string& text);

}  // namespace springbok::sc2
