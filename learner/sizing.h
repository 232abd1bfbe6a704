// Fitting a run to the machine, from estimates that need nothing to be built or timed.
#pragma once

#include "learner/batching/replay_options.h"
#include "learner/update/updater.h"

namespace springbok {

// The actors that share the learner's machine.
struct LocalActors {
  int count = 0;
  int environments = 0;  // Of each.
  double environment_bytes = 0.5e6;
};

// Refuses a run that cannot fit in `memory_bytes`, or whose unrolls or weights exceed a message.
absl::Status CheckFits(const Plan& plan, const Compute& compute, const UpdateOptions& update,
                       const ReplayOptions& replay, const LocalActors& actors, double memory_bytes);
absl::Status CheckActorsFit(const Plan& plan, int unroll_length, const LocalActors& actors,
                            double memory_bytes);
// The error for a first update that runs out of memory although the estimate passed.
absl::Status BatchDoesNotFit(const UpdateOptions& update, const Compute& compute);

// For each step of a batch.
double LearningFlops(const Cost& cost, const UpdateOptions& update);

// As many threads as the learner's share of the work fills, so that it keeps up with the actors
// without splitting its work more finely than it must.
int ChooseLearnerThreads(const Plan& plan, const Compute& compute, const UpdateOptions& update,
                         const LocalActors& actors, int cores);

}  // namespace springbok
