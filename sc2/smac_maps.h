// The maps of the StarCraft Multi-Agent Challenge (Samvelyan et al. 2019), at oxwhirl/smac d6aab33.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"
#include "envs/options.h"

namespace springbok::sc2 {

inline constexpr uint32_t kMedivacType = 54;

struct SmacMap {
  std::string_view name;
  int allies = 0;
  int enemies = 0;
  int steps = 0;  // After which an episode is over.
  Sc2Race race = Sc2Race::kTerran;
  Sc2Race enemy_race = Sc2Race::kTerran;
  // Where a side has several kinds of unit: the enemy's types, in the order in which they are
  // shown. Ours are the map's own types, which are numbered one after another.
  std::vector<uint32_t> enemy_types;

  bool has_medivacs() const { return !enemy_types.empty() && enemy_types.back() == kMedivacType; }
};

// In any case, and with or without its extension.
absl::StatusOr<SmacMap> FindSmacMap(std::string_view name);

}  // namespace springbok::sc2
