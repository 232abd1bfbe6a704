// Making an actor's environments.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/random.h"
#include "common/signals.h"
#include "envs/environment.h"

namespace springbok {

// `number` is the environment's among all those of the run.
using EnvironmentFactory =
    std::function<absl::StatusOr<std::unique_ptr<Environment>>(uint64_t seed, int64_t number)>;

struct LevelFactory {
  std::string name;
  EnvironmentFactory make;
  bool optional = false;  // If it cannot load, it is left out.
};

// One environment, and the random stream that its actions are drawn from.
struct Player {
  std::unique_ptr<Environment> environment;
  int task = 0;
  uint64_t seed = 0;
  Random random{0};
  int64_t number = 0;  // Among all those of the run.
};

struct Roster {
  std::vector<Player> players;
  std::map<int, std::string> left_out;  // By task id: why that level cannot load.
};

// Deals the levels out in turn, from number `first` on, passing over optional ones that cannot
// load. Fails if none can. Each player has its own seed, derived from `seed`.
absl::StatusOr<Roster> MakeRoster(std::span<const LevelFactory> levels, int64_t first, int count,
                                  uint64_t seed, const Heartbeat& heartbeat = CheckNotStopped);

// Gives the player a new environment, of level `task`. If that is optional and cannot load, it is
// noted in `left_out`, and the new environment is of the player's old level.
absl::Status ChangeLevel(std::span<const LevelFactory> levels, int task, Player& player,
                         std::map<int, std::string>& left_out);

// As MakeRoster, for one level.
absl::StatusOr<std::vector<Player>> MakePlayers(const EnvironmentFactory& make, int count,
                                                uint64_t seed);

}  // namespace springbok
