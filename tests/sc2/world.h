// The stand-in's rules. They share no code with the client, and are far simpler than the game's:
// nothing collides, there is no fog, and a worker beside a resource earns without walking back.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "s2clientprotocol/sc2api.pb.h"

namespace stand_in {

namespace api = SC2APIProtocol;

struct Kind;
struct Script;

enum class Rival { kNone, kBot, kAgent };

// Player 1's side is api::Self, and player 2's is api::Enemy.
class World {
 public:
  static bool HasMap(const std::string& name);
  static void Describe(api::ResponseData& data);

  World(const std::string& map, Rival rival, uint32_t seed);

  void Restart();
  api::ActionResult Command(const api::ActionRawUnitCommand& command, int player);
  void Kill(uint64_t tag);
  void Tick();
  void End(api::Result result) { result_ = result; }
  // Player 1's.
  const std::optional<api::Result>& result() const { return result_; }

  void Describe(api::ResponseGameInfo& info) const;
  void Observe(api::Observation& observation, int player);
  // Of commands that were taken, and then failed.
  std::vector<api::ActionError> TakeErrors() { return std::exchange(errors_, {}); }

 private:
  struct Order {
    int ability = 0;
    float x = 0, y = 0;
    uint64_t target = 0;
    int spent = 0;
  };
  struct Unit {
    uint64_t tag = 0;
    const Kind* kind = nullptr;
    api::Alliance side = api::Neutral;
    float x = 0, y = 0, health = 1, progress = 1;
    int cooldown = 0;
    std::deque<Order> orders;
    float shield = 0;
    uint32_t own_type = 0;  // If the map defines it.
  };

  Unit& Spawn(uint32_t type, api::Alliance side, float x, float y);
  void Scatter(uint32_t type, api::Alliance side, int count, float x0, float x1);
  void SpawnEnemies();
  void PlaceArmy(api::Alliance side);
  Unit* Find(uint64_t tag);
  int Count(api::Alliance side, uint32_t type = 0) const;
  int Supply(bool used) const;
  api::ActionResult Produce(Unit& unit, const Kind& product, const Order& order);
  void Act(Unit& unit);
  bool Fight(Unit& unit, uint64_t target, float sight);
  void Collect();
  void Bury();

  const Script* script_;
  Rival rival_;
  std::mt19937 random_;
  std::deque<Unit> units_;
  std::vector<uint64_t> dead_;
  std::vector<api::ActionError> errors_;
  uint64_t tags_ = 0;
  uint32_t loop_ = 0;
  uint32_t emptied_at_ = 0;  // The loop at which the last unit died.
  int score_ = 0;
  int minerals_ = 0;
  std::optional<api::Result> result_;
};

}  // namespace stand_in
