#pragma once

#include <memory>

#include "common/files.h"
#include "envs/vector_environment.h"

namespace springbok {

// The same environment, which writes column 0's first whole game to a .gif or .mp4: its pictures,
// or else its first image observation. A step lasts `repeats` sixtieths of a second, or at least a
// thirtieth; where seats take turns, half a second.
absl::StatusOr<std::unique_ptr<VectorEnvironment>> Record(
    std::unique_ptr<VectorEnvironment> environment, const fs::path& file, int repeats);

}  // namespace springbok
