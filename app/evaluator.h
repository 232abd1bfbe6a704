#pragma once

#include <memory>

#include "app/options.h"
#include "learner/evaluations.h"

namespace springbok {

// The flags with which this program can test one of the run's checkpoints in a child process: the
// paths, and the code that `given` names.
Settings FlagsToTest(const Settings& given);

// Plays each evaluation with --mode=test in a child process. Refuses levels that cannot be played
// here, or that do not have the run's spec, if that is known.
absl::StatusOr<std::unique_ptr<Evaluator>> MakeEvaluator(const Settings& given,
                                                         const Options& options,
                                                         const std::optional<Spec>& spec);

}  // namespace springbok
