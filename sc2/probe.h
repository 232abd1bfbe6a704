#pragma once

#include <array>
#include <map>
#include <string>

#include "common/status.h"
#include "envs/options.h"

namespace springbok::sc2 {

struct ProbeResult {
  std::string game_version;
  uint32_t base_build = 0;
  bool created = false;  // No game was in progress, so the probe made one.
  std::string map_name;
  std::array<int, 2> map_size = {};
  std::array<int, 4> playable_area = {};  // x0, y0, x1, y1
  uint32_t game_loop = 0;
  // Under "self", "ally", "enemy" and "neutral": how many there are of each type.
  std::map<std::string, std::map<uint32_t, int>> units;
};

// Looks at the game in progress on the first of the ports, or else at a new one on `map`.
absl::StatusOr<ProbeResult> Probe(const Sc2Options& options, const std::string& map);

}  // namespace springbok::sc2
