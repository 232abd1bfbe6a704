#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "envs/environment.h"

namespace springbok {

// An environment from a shared library with the interface of springbok_env.h. The library stays
// loaded until the process ends.
absl::StatusOr<std::unique_ptr<Environment>> MakePluginEnvironment(
    const std::filesystem::path& library, const std::map<std::string, std::string>& options,
    uint64_t seed);

}  // namespace springbok
