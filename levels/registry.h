// From one level's name to an environment.
#pragma once

#include <memory>
#include <string>

#include "envs/options.h"
#include "envs/vector_environment.h"

namespace springbok {

// Levels of one family share their default settings.
enum class Family { kAtari, kDmlab, kSc2, kToy, kGym, kPlugin };

// Whether one environment takes hundreds of megabytes, and milliseconds a step.
inline bool IsHeavy(Family family) { return family == Family::kDmlab || family == Family::kSc2; }

struct Level {
  Family family = Family::kToy;
  std::string game;             // As in "space_invaders" or "catch"; DMLab's script; a map.
  bool sticky_actions = false;  // Whether the name asks for them, as "ALE/Pong-v5" does.
  int frame_skip = 0;           // These two are as in atari::Name.
  int skip_spread = 0;
  bool has_seats = false;  // As far as its name shows.

  bool is_smac() const { return family == Family::kSc2 && has_seats; }

  bool operator==(const Level&) const = default;
};

// Needs no game installed. For an unknown name, suggests the nearest.
absl::StatusOr<Level> FindLevel(const std::string& name);

// An environment with no games yet, which can load any level of the family of `options.level_name`.
// It applies `options.max_episode_steps`, and calls `heartbeat` during slow work.
absl::StatusOr<std::unique_ptr<VectorEnvironment>> MakeVectorEnvironment(
    const EnvironmentOptions& options, const Heartbeat& heartbeat);

// One game by itself, without a step limit or a watchdog. Gymnasium has none such. Bad input means
// that the level cannot load here. `number` is the game's among those of the run.
absl::StatusOr<std::unique_ptr<Environment>> MakeEnvironment(const EnvironmentOptions& options,
                                                             uint64_t seed, int64_t number = 0);

// Whether it can load here. For Atari and DeepMind Lab this is far quicker than making it.
absl::Status CheckLoads(const EnvironmentOptions& options);

}  // namespace springbok
