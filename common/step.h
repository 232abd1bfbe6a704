#pragma once

#include <cstdint>

namespace springbok {

// How a step left its episode. Only kTerminated stops bootstrapping.
enum class Outcome : int32_t { kRunning = 0, kTerminated = 1, kTruncated = 2 };

// The choice of an action head that a step did not use, and of every head before an episode's
// first step.
inline constexpr int32_t kUnused = -1;

// The logit of a choice that is not allowed. It is finite, so that 0 * log 0 stays 0.
inline constexpr float kMaskedLogit = -1e30F;

// A Gaussian's log standard deviation is `limit * tanh(output / limit)`, with the first limit for a
// negative output and the second for a positive one. In a narrower Gaussian, one update can
// move the mean so far that no action which the actors took is likely any more.
inline constexpr float kLogDeviationBelow = 2.3F;
inline constexpr float kLogDeviationAbove = 1;

}  // namespace springbok
