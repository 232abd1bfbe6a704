// Making an actor's games, and giving them their levels and seeds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/signals.h"
#include "envs/vector_environment.h"

namespace springbok {

struct LevelFactory {
  std::string name;
  // Makes an environment with no games yet, which can load this level and the others of its run.
  std::function<absl::StatusOr<std::unique_ptr<VectorEnvironment>>(const Heartbeat&)> make;
  bool optional = false;        // If it cannot load, it is left out.
  bool one_of_several = false;  // If it is not optional, its bad input goes through CannotLoad.
  SeatRules seat_rules;
};

// One column's game.
struct Player {
  int level_id = 0;
  uint64_t seed = 0;
  int64_t number = 0;  // Among all the games of the run.
};

// By level id: why that level cannot load.
using LeftOutLevels = std::map<int, std::string>;

struct Players {
  std::unique_ptr<VectorEnvironment> environment;
  Heartbeat heartbeat;
  std::vector<Player> columns;
  Spec spec;
  std::vector<std::string> notes;     // Of the first game.
  bool restarts_take_a_step = false;  // As in GameInfo.
  LeftOutLevels left_out;

  // These are for games with seats, which are all of one level.
  int seats = 0;
  SeatRules seat_rules;
  std::string level;
  int seat_tensor = -1;  // The observation whose last numbers show the seat, if any.
};

// Gives out the levels in turn, from number `first` on, passing over optional ones that cannot
// load. Fails if none can. Each player has its own seed, derived from `seed` and its column plus
// `first_seed`. `heartbeat` is kept, and called whenever games are made or played.
absl::StatusOr<Players> MakePlayers(std::span<const LevelFactory> levels, int64_t first, int count,
                                    uint64_t seed, const Heartbeat& heartbeat = CheckNotStopped,
                                    int first_seed = 0);

using EnvironmentFactory =
    std::function<absl::StatusOr<std::unique_ptr<Environment>>(uint64_t seed, int64_t number)>;

// The same, for an environment that has no level name.
absl::StatusOr<Players> MakePlayers(const EnvironmentFactory& make, int count, uint64_t seed);

// Gives a column a new game, of that level. If the level is optional and cannot load, it is noted
// in `left_out`, and the new game is of the column's old level.
absl::Status ChangeLevel(Players& players, int column, std::span<const LevelFactory> levels,
                         int level_id, LeftOutLevels& left_out);

// Adds to the bad input of one of several levels its name, and how to go on without it.
absl::Status CannotLoad(const std::string& level, const absl::Status& cause);

}  // namespace springbok
