// The learner's plain structs as JSON.
#pragma once

#include <nlohmann/json.hpp>

#include "learner/inbox.h"
#include "learner/training_state.h"

namespace springbok {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counters, frames, steps, updates, episodes, starts, seconds,
                                   recent_returns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ActorInfo, task, learner, environments, unrolls, lag,
                                   silent_seconds)

}  // namespace springbok
