#include "sc2/scenarios.h"

#include <algorithm>
#include <array>

namespace springbok::sc2 {
namespace {

enum Type : uint32_t {
  kCommandCenter = 18,
  kSupplyDepot = 19,
  kRefinery = 20,
  kBarracks = 21,
  kScv = 45,
  kMarine = 48,
  kNexus = 59,
  kPylon = 60,
  kAssimilator = 61,
  kGateway = 62,
  kZealot = 73,
  kProbe = 84,
  kHatchery = 86,
  kExtractor = 88,
  kSpawningPool = 89,
  kDrone = 104,
  kZergling = 105,
  kOverlord = 106,
  kLarva = 151,
};

constexpr int kMeleeLoops = 28800;

Function Gather(uint32_t worker) { return {"gather", 3666, Target::kResource, worker}; }

std::vector<Function> Movement() {
  return {{"no_op"},
          {"move", 16, Target::kPoint},
          {"stop", 4},
          {"attack_point", 23, Target::kPoint},
          {"attack_unit", 23, Target::kEnemy}};
}

std::vector<Function> Economy(Sc2Race race) {
  using enum Target;
  if (race == Sc2Race::kZerg) {
    return {Gather(kDrone),
            {"train_drone", 1342, kNone, kLarva, kDrone, 50, 1},
            {"train_overlord", 1344, kNone, kLarva, kOverlord, 100},
            {"build_extractor", 1154, kGeyser, kDrone, kExtractor, 25},
            {"build_hatchery", 1152, kPoint, kDrone, kHatchery, 300},
            {"build_spawning_pool", 1155, kPoint, kDrone, kSpawningPool, 200},
            {"train_zergling", 1343, kNone, kLarva, kZergling, 50, 1, kSpawningPool}};
  }
  if (race == Sc2Race::kProtoss) {
    return {Gather(kProbe),
            {"train_probe", 1006, kNone, kNexus, kProbe, 50, 1},
            {"build_pylon", 881, kPoint, kProbe, kPylon, 100},
            {"build_assimilator", 882, kGeyser, kProbe, kAssimilator, 75},
            {"build_nexus", 880, kPoint, kProbe, kNexus, 400},
            {"build_gateway", 883, kPoint, kProbe, kGateway, 150, 0, kPylon},
            {"train_zealot", 916, kNone, kGateway, kZealot, 100, 2}};
  }
  return {Gather(kScv),
          {"train_scv", 524, kNone, kCommandCenter, kScv, 50, 1},
          {"build_supply_depot", 319, kPoint, kScv, kSupplyDepot, 100},
          {"build_refinery", 320, kGeyser, kScv, kRefinery, 75},
          {"build_command_center", 318, kPoint, kScv, kCommandCenter, 400},
          {"build_barracks", 321, kPoint, kScv, kBarracks, 150, 0, kSupplyDepot},
          {"train_marine", 560, kNone, kBarracks, kMarine, 50, 1}};
}

std::vector<Function> AllFunctions(Sc2Race race) {
  std::vector<Function> all = Movement();
  std::ranges::move(Economy(race), std::back_inserter(all));
  return all;
}

std::vector<Function> Only(std::initializer_list<std::string_view> names) {
  std::vector<Function> chosen = AllFunctions(Sc2Race::kTerran);
  std::erase_if(chosen, [&](const Function& function) {
    return function.ability != 0 && std::ranges::count(names, function.name) == 0;
  });
  return chosen;
}

}  // namespace

std::span<const Scenario> MiniGames() {
  constexpr Area kField = {22, 20, 44, 36};
  constexpr Area kBase = {20, 19, 46, 37};
  static const std::vector<Scenario> kGames = {
      {"MoveToBeacon", false, 64, 1920, kField, Only({"move"})},
      {"CollectMineralShards", false, 64, 1920, kField, Only({"move"})},
      {"FindAndDefeatZerglings", false, 64, 2880, Area{10, 12, 54, 44}, Movement()},
      {"DefeatRoaches", false, 64, 1920, kField, Movement()},
      {"DefeatZerglingsAndBanelings", false, 64, 1920, kField, Movement()},
      {"CollectMineralsAndGas", false, 128, 6720, kBase,
       Only({"gather", "train_scv", "build_supply_depot", "build_refinery",
             "build_command_center"})},
      {"BuildMarines", false, 128, 14400, kBase,
       Only({"move", "gather", "train_scv", "build_supply_depot", "build_barracks",
             "train_marine"})}};
  return kGames;
}

const Scenario* FindMiniGame(std::string_view map) {
  const auto found = std::ranges::find(MiniGames(), map, &Scenario::map);
  return found == MiniGames().end() ? nullptr : &*found;
}

Scenario ScenarioOf(const std::string& map, Sc2Race race) {
  if (const Scenario* mini = FindMiniGame(std::string_view(map).substr(map.rfind('/') + 1))) {
    Scenario scenario = *mini;
    scenario.map = map;
    return scenario;
  }
  return {map, true, 512, kMeleeLoops, std::nullopt, AllFunctions(race)};
}

bool IsStructure(uint32_t type) {
  constexpr std::array<uint32_t, 11> kStructures = {
      kCommandCenter, kSupplyDepot, kRefinery, kBarracks,  kNexus,       kPylon,
      kAssimilator,   kGateway,     kHatchery, kExtractor, kSpawningPool};
  return std::ranges::count(kStructures, type) > 0;
}

}  // namespace springbok::sc2
