#pragma once

#include <memory>
#include <string>

#include "envs/environment.h"
#include "envs/options.h"

namespace springbok::gym {

// `id` is as gymnasium.make takes it. All that one thread makes share a Python process, and steps
// that were foretold go there in one message.
absl::StatusOr<std::unique_ptr<Environment>> MakeGame(const std::string& id,
                                                      const EnvironmentOptions& options,
                                                      uint64_t seed);

}  // namespace springbok::gym
