// The transcendental functions of drawing actions, for whole arrays on the CPU.
#pragma once

#include <cstdint>
#include <span>

namespace springbok::kernels {

// In place. Both keep a NaN.
void Exponentials(std::span<float> numbers);
void Logarithms(std::span<float> numbers);

// Each array has `count` elements.
struct GaussianArgs {
  int64_t count = 0;
  float log_deviation_below = 0;
  const float* means = nullptr;
  const float* deviation_outputs = nullptr;  // The policy's; see kLogDeviationBelow.
  // Uniform numbers for Box and Muller's method, in (0, 1] and in [0, 1]. A radius of 1 gives the
  // mean.
  const float* radii = nullptr;
  const float* angles = nullptr;
  float* values = nullptr;
  float* log_probs = nullptr;  // Of each value as it is rounded, which is what the learner sees.
};
void DrawGaussians(const GaussianArgs& args);

}  // namespace springbok::kernels
