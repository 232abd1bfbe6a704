#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace springbok {

// Decides which level each environment plays, among the actors that are there. Arithmetic only: no
// thread, socket or clock.
//
// An environment changes its level between two games, and only for one that needs it more:
// - a level with at least two environments fewer;
// - a level with none, so that too few environments take turns;
// - a level that has had less than a quarter of the recent steps of its own, as with a slow actor.
class LevelBalancer {
 public:
  // An environment stays on a level for at least this many steps, as making one takes time.
  static constexpr int64_t kTurnSteps = 2000;
  // After so many steps of one game it counts as between games. No Atari game is as long.
  static constexpr int64_t kEndlessGameSteps = 30000;

  explicit LevelBalancer(int levels) : environments_(levels), recent_steps_(levels) {}

  // The level of each of the actor's environments, at its start and whenever it may have changed.
  // False if one is not a level.
  bool SetLevels(const std::string& actor, std::span<const int32_t> levels);
  void Leave(const std::string& actor);
  // The actor cannot load that level.
  void Exclude(const std::string& actor, int level);

  // Each of the actor's environments has played `steps`, which were `learnt` from or dropped, and
  // those in `ended` have finished a game. Returns the levels that they should all play next, or
  // nothing if none changes.
  std::vector<int32_t> Rebalance(const std::string& actor, int64_t steps, bool learnt,
                                 const std::set<int>& ended);

 private:
  struct Slot {
    int level = 0;
    int64_t steps = 0;       // Since it moved to that level.
    int64_t game_steps = 0;  // Since its game began.
  };
  struct Actor {
    std::vector<Slot> slots;
    std::set<int> excluded;
  };

  std::optional<int> NeedierLevel(const Actor& state, const Slot& slot) const;
  void Move(Slot& slot, int level);

  std::map<std::string, Actor> actors_;
  std::vector<int> environments_;     // By level: how many play it.
  std::vector<double> recent_steps_;  // By level. They fade over a few turns of all environments.
};

}  // namespace springbok
