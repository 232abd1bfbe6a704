// How many actors and environments a machine gets by default.
#pragma once

#include "config/run_facts.h"

namespace springbok {

// Of all learners: one for each core, unless their environments would make the policy lag too long.
int DefaultActors(RunFacts& facts);

// Of each actor. About two batches in all, which keeps the policy lag near 2, but enough that each
// level has one and that sending weights does not bound the run.
int DefaultEnvironments(RunFacts& facts);

}  // namespace springbok
