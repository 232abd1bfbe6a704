#pragma once

#include <string>

#include "common/files.h"
#include "envs/options.h"

namespace springbok::dmlab {

// Starts the level in another process, because DMLab exits over a missing map. Returns bad input,
// in DMLab's words, if it cannot load. A success is remembered.
absl::Status Rehearse(const fs::path& runfiles, const std::string& script,
                      const EnvironmentOptions& options);

}  // namespace springbok::dmlab
