// The stand-in's units and maps.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace stand_in {

enum : uint32_t {
  kBaneling = 9,
  kCommandCenter = 18,
  kDepot = 19,
  kRefinery = 20,
  kBarracks = 21,
  kScv = 45,
  kMarine = 48,
  kZergling = 105,
  kRoach = 110,
  kBeacon = 317,
  kField = 341,
  kGeyser = 342,
  kShard = 1680,
};

struct Kind {
  uint32_t type;
  const char* name;
  float health = 1, speed = 0, range = 0, damage = 0;  // Speed is in cells a game second.
  int cooldown = 0;
  int ability = 0;  // That makes it.
  uint32_t maker = 0;
  int cost = 0, loops = 0, supply = 0;
};

inline constexpr std::array<Kind, 13> kKinds = {{
    {kBaneling, "Baneling", 30, 2.5, 0.6, 35, 60},
    {kCommandCenter, "CommandCenter", 1500, 0, 0, 0, 0, 318, kScv, 400, 1600, 15},
    {kDepot, "SupplyDepot", 400, 0, 0, 0, 0, 319, kScv, 100, 480, 8},
    {kRefinery, "Refinery", 500, 0, 0, 0, 0, 320, kScv, 75, 480},
    {kBarracks, "Barracks", 1000, 0, 0, 0, 0, 321, kScv, 150, 1040},
    {kScv, "SCV", 45, 2.81, 0, 0, 0, 524, kCommandCenter, 50, 272, -1},
    {kMarine, "Marine", 45, 2.25, 5, 6, 14, 560, kBarracks, 50, 400, -1},
    {kZergling, "Zergling", 35, 2.95, 0.6, 5, 11},
    {kRoach, "Roach", 145, 2.25, 4, 16, 32},
    {kBeacon, "Beacon_Terran"},
    {kField, "MineralField"},
    {kGeyser, "VespeneGeyser"},
    {kShard, "NaturalMinerals"},
}};

inline const Kind& KindOf(uint32_t type) { return *std::ranges::find(kKinds, type, &Kind::type); }

struct Script {
  std::string_view name;
  uint32_t loops;  // 0: a melee map, which has no timer.
  int marines = 0;
  uint32_t prize = 0;
  int zerglings = 0, roaches = 0, banelings = 0;
  int kill_score = 0, reinforcements = 0;
  std::array<int, 4> area = {22, 20, 44, 36};
};

inline constexpr std::array<Script, 8> kScripts = {{
    {"MoveToBeacon", 1920, 1, kBeacon},
    {"CollectMineralShards", 1920, 2, kShard},
    {"FindAndDefeatZerglings", 2880, 3, 0, 8, 0, 0, 1, 0, {10, 12, 54, 44}},
    {"DefeatRoaches", 1920, 9, 0, 0, 4, 0, 10, 5},
    {"DefeatZerglingsAndBanelings", 1920, 9, 0, 6, 0, 4, 5, 4},
    {"CollectMineralsAndGas", 6720, 0, kGeyser, 0, 0, 0, 0, 0, {20, 19, 46, 37}},
    {"BuildMarines", 14400, 0, kField, 0, 0, 0, 0, 0, {20, 19, 46, 37}},
    {"Simple64", 0, 6, 0, 3, 0, 0, 0, 0, {8, 10, 56, 54}},
}};

}  // namespace stand_in
