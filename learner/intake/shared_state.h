#pragma once

#include <optional>
#include <utility>

#include "common/background.h"
#include "learner/batching/unroll_queue.h"
#include "learner/intake/actor_registry.h"
#include "learner/intake/query_queue.h"
#include "learner/intake/run_statistics.h"
#include "learner/intake/weight_store.h"

namespace springbok {

// What the intake thread shares with the learner's other threads. Each part has its own lock, and
// none is held while another is taken.
struct SharedState {
  explicit SharedState(std::optional<Spec> spec) : actors(std::move(spec)) {}

  Wakeup wake_intake;
  UnrollQueue unrolls{wake_intake};
  WeightStore weights{wake_intake};
  QueryQueue queries{wake_intake};
  ActorRegistry actors;
  RunStatistics statistics;
  FirstFailure failure;  // Of any thread but the training thread, which then ends the run.
};

}  // namespace springbok
