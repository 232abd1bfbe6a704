#pragma once

#include <functional>
#include <vector>

#include "actors/rollout.h"

namespace springbok {

// Plays `count` whole games, calling `progress` with the number finished. Each player's share of
// them is fixed beforehand: taking the first to end would favour short games.
absl::StatusOr<std::vector<Episode>> PlayEpisodes(Players players, Policy& policy, int state_size,
                                                  const Sampling& sampling, int count,
                                                  const std::function<void(int)>& progress,
                                                  const Opponents& opponents = {});

}  // namespace springbok
