// How many actors and environments a machine gets by default.
#pragma once

#include <cstdint>
#include <string>

#include "levels/registry.h"

namespace springbok {

// Of one learner and its actors.
struct ActingLoad {
  Family family = Family::kAtari;
  std::string model;
  bool use_lstm = false;
  int64_t unroll_length = 1;
  int64_t fresh_unrolls = 1;  // Of a batch.
};

// One for each core, unless their environments would make the policy lag too long.
int64_t DefaultActors(const ActingLoad& load, int cores);

// Of each actor, when `learners` share `actors`. About two batches in all, which keeps the policy
// lag near 2, but enough that sending weights does not bound the run.
int64_t DefaultEnvironments(const ActingLoad& load, int64_t actors, int64_t learners);

}  // namespace springbok
