#pragma once

#include <memory>

#include "common/files.h"
#include "envs/environment.h"

namespace springbok {

// The same environment, which writes its first whole game to a .gif or .mp4: its pictures, or else
// its first image observation. A step lasts `repeats` sixtieths of a second, or at least a
// thirtieth.
absl::StatusOr<std::unique_ptr<Environment>> Record(std::unique_ptr<Environment> environment,
                                                    const fs::path& file, int repeats);

}  // namespace springbok
