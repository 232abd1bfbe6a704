#pragma once

#include <cstdint>
#include <span>

#include "common/random.h"
#include "common/spec.h"
#include "common/status.h"
#include "common/step.h"

namespace springbok {

struct Sampling {
  float log_deviation_below = kLogDeviationBelow;  // The model's.
  bool greedy = false;  // Takes each head's likeliest choice, and each Gaussian's mean.
};

// Draws a choice for each head that the action uses, sets the others to kUnused, draws the Gaussian
// values, and returns the log-probability of the joint action.
absl::StatusOr<float> SampleAction(const Spec& spec, std::span<const float> logits, Random& random,
                                   std::span<int32_t> choices, std::span<float> values = {},
                                   const Sampling& sampling = {});

}  // namespace springbok
