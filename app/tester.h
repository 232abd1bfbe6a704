#pragma once

#include <vector>

#include "app/options.h"
#include "results/evaluation.h"

namespace springbok {

// Plays a test's games of each level, on several threads. The results are by level id.
absl::StatusOr<std::vector<LevelResult>> PlayLevels(const Options& options, const Plan& plan,
                                                    const std::vector<float>& weights);

}  // namespace springbok
