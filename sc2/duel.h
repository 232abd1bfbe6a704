#pragma once

#include <memory>
#include <string>

#include "envs/options.h"
#include "envs/seated_game.h"

namespace springbok::sc2 {

// Two agents on one map, each with a process of its own and the spec of MakeGame. If either process
// is lost, both are. Reaches them only at the first Begin.
absl::StatusOr<std::unique_ptr<SeatedGame>> MakeDuel(const std::string& map,
                                                     const EnvironmentOptions& options,
                                                     const GameSetup& setup);

}  // namespace springbok::sc2
