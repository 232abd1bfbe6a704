#pragma once

#include <memory>
#include <string>

#include "envs/environment.h"
#include "envs/options.h"

namespace springbok::sc2 {

// Checks that the files are there, but reaches the game only at the first Reset. `number` chooses
// among the ports of --sc2_port.
absl::StatusOr<std::unique_ptr<Environment>> MakeGame(const std::string& map,
                                                      const EnvironmentOptions& options,
                                                      uint64_t seed, int64_t number);

}  // namespace springbok::sc2
