#include "actors/rollout_base.h"

#include <utility>

#include "actors/rollout.h"
#include "actors/seat_rollout.h"

namespace springbok {

std::unique_ptr<RolloutBase> MakeRollout(Players players, const RolloutOptions& options,
                                         const Opponents& opponents) {
  if (players.seats > 0)
    return std::make_unique<SeatRollout>(std::move(players), options, opponents);
  return std::make_unique<Rollout>(std::move(players), options.steps, options.state_size,
                                   options.sampling, options.keeps_logits);
}

}  // namespace springbok
