#pragma once

#include <memory>
#include <string>

#include "envs/options.h"
#include "envs/seated_game.h"

namespace springbok::sc2 {

// One of SMAC's maps against the bot, with a seat for each of our units and one reward for all.
// Reaches the game only at the first Begin.
absl::StatusOr<std::unique_ptr<SeatedGame>> MakeSmac(const std::string& map,
                                                     const EnvironmentOptions& options,
                                                     const GameSetup& setup);

}  // namespace springbok::sc2
