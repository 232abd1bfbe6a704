// The cost of each stage of a run, measured alone on one core.
#pragma once

#include "app/options.h"

namespace springbok {

// What no system can avoid, as one core sees it while all of them do the same.
struct Floor {
  double emulator_seconds = 0;  // Of an agent step, without its observation.
  double matrix_rate = 0;       // Operations a second.
};
absl::StatusOr<Floor> MeasureFloor(const Options& options, bool bfloat16, int cores,
                                   double seconds);

// Seconds for each agent step.
struct Stages {
  double environment = 0;  // The emulator and preprocessing.
  double acting = 0;
  double sending = 0;  // Encoding unrolls, and loading weights.
  double intake = 0;   // Parsing, checking and batching unrolls.
  double learning = 0;
  double wire_bytes = 0;
  double stacked_bytes = 0;  // Of the observation as the policy sees it.
};
absl::StatusOr<Stages> MeasureStages(const Options& options, const Plan& plan,
                                     const Compute& learner, double seconds);

}  // namespace springbok
