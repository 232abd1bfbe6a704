// What can be played, and the commands that each game needs. Ids are the game's own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/spec.h"
#include "envs/options.h"

namespace springbok::sc2 {

// In map cells, with y upwards.
struct Area {
  float x0 = 0, y0 = 0, x1 = 1, y1 = 1;

  float size() const { return (x1 - x0) * (y1 - y0); }
};

enum class Target { kNone, kPoint, kEnemy, kResource, kGeyser };

// One choice of the function head. The first of a scenario does nothing.
struct Function {
  std::string name;
  int ability = 0;
  Target target = Target::kNone;
  uint32_t actor = 0;    // The type of unit that can do it. 0: any that moves.
  uint32_t product = 0;  // What it builds or trains, if anything.
  uint32_t minerals = 0;
  uint32_t supply = 0;
  uint32_t needs = 0;  // A type of which we must own a finished unit.
};

struct Scenario {
  std::string map;
  bool general = false;  // For any map that is not one of the seven mini-games.
  int rows = 64;
  int loops = 0;             // Game loops in a whole game.
  std::optional<Area> area;  // The area to which the map's script confines play.
  std::vector<Function> functions;
};

inline constexpr int kGrid = 32;

std::span<const Scenario> MiniGames();
// The scenario of one of the seven mini-games, or null for any other map.
const Scenario* FindMiniGame(std::string_view map);
// The scenario of the mini-game that `map` names, in whatever folder, or else the general one.
Scenario ScenarioOf(const std::string& map, Sc2Race race);

// Whether a unit type is a structure. Knows only the types that a scenario's functions can give us.
bool IsStructure(uint32_t type);

}  // namespace springbok::sc2
