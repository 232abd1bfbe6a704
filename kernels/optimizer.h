// Global-norm clipping and one optimizer step over the flat parameter buffer.
#pragma once

#include <cstdint>

namespace springbok::kernels {

enum class Optimizer { kRmsProp, kRmsPropCentered, kRmsPropTorch, kAdam };

struct OptimizerOptions {
  Optimizer kind = Optimizer::kRmsProp;
  float decay = 0.99F;  // Adam's beta 2.
  float momentum = 0;   // Adam's beta 1.
  float epsilon = 0.01F;
  float max_grad_norm = 0;  // 0: no clipping.

  // TensorFlow's RMSProp starts its mean square at 1. All other state starts at 0.
  float initial_mean_square() const { return kind == Optimizer::kRmsProp ? 1 : 0; }
  bool uses_mean_gradient() const {
    return kind == Optimizer::kRmsPropCentered || kind == Optimizer::kAdam;
  }
  bool uses_velocity() const { return kind != Optimizer::kAdam && momentum != 0; }
};

// Lives on the device, so that a step needs no decision from the host.
struct OptimizerProgress {
  int64_t steps = 0;  // Applied so far.
  // The last gradient's norm, before clipping. If it is not finite, the step was skipped.
  float grad_norm = 0;
};

inline constexpr int kOptimizerScratchDoubles = 512;

// Arrays have `size` elements.
struct OptimizerArgs {
  OptimizerOptions options;
  const float* learning_rate = nullptr;
  int64_t size = 0;
  const float* gradients = nullptr;
  float* weights = nullptr;
  float* mean_square = nullptr;
  float* mean_gradient = nullptr;  // This and `velocity` may be null if they are not used.
  float* velocity = nullptr;
  OptimizerProgress* progress = nullptr;
  double* scratch = nullptr;     // [kOptimizerScratchDoubles]
  const bool* halted = nullptr;  // If this points at true, the step is skipped.
};

}  // namespace springbok::kernels
