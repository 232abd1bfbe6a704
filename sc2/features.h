// From the game's observation to ours. docs/starcraft2.md describes each feature.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "sc2/api.h"
#include "sc2/scenarios.h"

namespace springbok::sc2 {

// The columns of the entity table.
enum Feature {
  kType,
  kX,
  kY,
  kIsOwn,
  kIsEnemy,
  kIsNeutral,
  kIsUnseen,
  kHealth,
  kShield,
  kEnergy,
  kCooldown,
  kBuildProgress,
  kResources,
  kIsFlying,
  kIsFree,
  kIsMoving,
  kIsAttacking,
  kIsHarvesting,
  kOrders,
  kToGoalX,
  kToGoalY,
  kNearOwn,
  kNearFree,
  kNearEnemy,
  kNearNeutral,
  kIsGoal,
  kFeatures
};

inline constexpr int kGlobals = 11;
inline constexpr int kUnitTypes = 2560;  // Higher type ids share the last one.

struct Position {
  float x = 0, y = 0;
};

struct Entity {
  uint64_t tag = 0;
  uint32_t type = 0;
  api::Alliance alliance = api::Neutral;
  Position position;
  bool visible = false;
  bool finished = false;
  bool has_minerals = false;
  bool has_gas = false;
  int orders = 0;
  std::array<float, kFeatures> features = {};
};

// What is kept of an observation.
struct Scene {
  Area area;
  // Own, enemy, allied, then neutral units, each sorted by tag. No more than the scenario's rows.
  std::vector<Entity> entities;
  int hidden = 0;  // Units that had no row.
  std::array<float, kGlobals> globals = {};
  uint32_t minerals = 0;
  int64_t free_supply = 0;
};

// The part of the map to play in: what the game reports, unless a mini-game's script confines play
// to a much smaller area.
Area PlayArea(const Scenario& scenario, const api::ResponseGameInfo& info);

// Overwrites all of `scene` but its area. `elapsed` is the share of the episode that has passed.
void ReadScene(const api::Observation& observation, int rows, float elapsed, Scene& scene);

}  // namespace springbok::sc2
