#pragma once

#include <memory>
#include <string>

#include "envs/options.h"
#include "envs/vector_adapter.h"

namespace springbok::sc2 {

// Checks that the files are there, but reaches the game only at the first Reset. `number` chooses
// among the ports of --sc2_port.
absl::StatusOr<std::unique_ptr<Environment>> MakeGame(const std::string& map,
                                                      const EnvironmentOptions& options,
                                                      uint64_t seed, int64_t number);

// Sends every game its step before it reads any reply, so that they all simulate at once. `make`
// must return what MakeGame does.
std::unique_ptr<VectorEnvironment> MakeVector(GameFactory make, Heartbeat heartbeat);

}  // namespace springbok::sc2
