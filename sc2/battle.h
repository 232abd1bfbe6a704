// SMAC's rules with its default settings: what each unit sees and may do, and what the team earns.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/spec.h"
#include "sc2/api.h"
#include "sc2/smac_maps.h"

namespace springbok::sc2 {

// A vector and a mask. The choices are to do nothing, to stop, to move north, south, east or west,
// and then to attack each enemy, or for a medivac to heal each ally.
Spec SpecOf(const SmacMap& map);

class Battle {
 public:
  enum class Verdict { kUndecided, kWon, kNotWon };

  explicit Battle(SmacMap map) : map_(std::move(map)) {}

  void ReadTerrain(const api::StartRaw& terrain) { pathing_ = terrain.pathing_grid(); }
  // Gives each of our units a seat. False if the map has not yet placed all units.
  bool Muster(const api::ObservationRaw& seen);
  // Returns the reward for what has happened since the observation before.
  float Update(const api::ObservationRaw& seen);
  Verdict verdict() const;

  void Observe(int seat, std::span<float> features, std::span<std::byte> mask) const;
  // Adds nothing for a unit that is dead.
  void Command(int seat, int choice, api::RequestAction& request) const;
  // Of both sides.
  std::vector<uint64_t> LivingTags() const;

 private:
  struct Fighter {
    uint64_t tag = 0;
    uint32_t type = 0;
    double x = 0, y = 0;
    double health = 0, most_health = 0, shield = 0, most_shield = 0;
    int kind = 0;  // Its place among its side's types.

    bool alive() const { return health > 0; }
  };

  static Fighter FighterOf(const api::Unit& unit);
  static void Refresh(const api::ObservationRaw& seen, std::vector<Fighter>& side);
  bool IsMedivac(const Fighter& unit) const;
  bool IsOpen(double x, double y) const;
  void WriteMask(const Fighter& unit, std::span<std::byte> mask) const;
  // Writes health, a shield if its race has them, and its kind.
  void WriteCondition(const Fighter& unit, Sc2Race race, float* out) const;

  SmacMap map_;
  api::ImageData pathing_;
  std::vector<Fighter> allies_;
  std::vector<Fighter> enemies_;
  double most_reward_ = 1;
};

}  // namespace springbok::sc2
