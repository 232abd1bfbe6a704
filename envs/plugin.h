#pragma once

#include <memory>

#include "envs/plugin_library.h"

namespace springbok {

// One game. From a library that has only the batched interface, it is a batch of one.
absl::StatusOr<std::unique_ptr<Environment>> MakePluginEnvironment(const Plugin& plugin,
                                                                   uint64_t seed);

}  // namespace springbok
