// The stand-in's units and maps.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace stand_in {

enum : uint32_t {
  kColossus = 4,
  kBaneling = 9,
  kCommandCenter = 18,
  kDepot = 19,
  kRefinery = 20,
  kBarracks = 21,
  kScv = 45,
  kMarine = 48,
  kMarauder = 51,
  kMedivac = 54,
  kZealot = 73,
  kStalker = 74,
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
  float shield = 0;
};

inline constexpr std::array<Kind, 18> kKinds = {{
    {kColossus, "Colossus", 200, 2.25, 7, 20, 24, 0, 0, 0, 0, 0, 150},
    {kMarauder, "Marauder", 125, 2.25, 6, 10, 24},
    {kMedivac, "Medivac", 150, 2.5, 4},
    {kZealot, "Zealot", 100, 2.25, 0.6, 16, 19, 0, 0, 0, 0, 0, 50},
    {kStalker, "Stalker", 80, 2.95, 6, 13, 30, 0, 0, 0, 0, 0, 80},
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
  // A map of SMAC's gives each side so many of these types. Player 1's units are of types that the
  // map defines, which are numbered in this order and never fight unless told to. Once all are
  // dead, the map places them anew.
  std::array<std::pair<uint32_t, int>, 3> army = {};

  bool is_smac() const { return army[0].second > 0; }
};

inline constexpr std::array<Script, 12> kScripts = {{
    {"MoveToBeacon", 1920, 1, kBeacon},
    {"CollectMineralShards", 1920, 2, kShard},
    {"FindAndDefeatZerglings", 2880, 3, 0, 8, 0, 0, 1, 0, {10, 12, 54, 44}},
    {"DefeatRoaches", 1920, 9, 0, 0, 4, 0, 10, 5},
    {"DefeatZerglingsAndBanelings", 1920, 9, 0, 6, 0, 4, 5, 4},
    {"CollectMineralsAndGas", 6720, 0, kGeyser, 0, 0, 0, 0, 0, {20, 19, 46, 37}},
    {"BuildMarines", 14400, 0, kField, 0, 0, 0, 0, 0, {20, 19, 46, 37}},
    {"Simple64", 0, 6, 0, 3, 0, 0, 0, 0, {8, 10, 56, 54}},
    {.name = "3m", .loops = UINT32_MAX, .army = {{{kMarine, 3}}}},
    {.name = "2s3z", .loops = UINT32_MAX, .army = {{{kStalker, 2}, {kZealot, 3}}}},
    {.name = "1c3s5z",
     .loops = UINT32_MAX,
     .army = {{{kColossus, 1}, {kStalker, 3}, {kZealot, 5}}}},
    {.name = "MMM", .loops = UINT32_MAX, .army = {{{kMarauder, 2}, {kMarine, 7}, {kMedivac, 1}}}},
}};

}  // namespace stand_in
