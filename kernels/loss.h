// Reward clipping, V-trace, IMPALA's three losses and their gradients, in one pass.
#pragma once

#include <cstdint>

#include "common/step.h"

namespace springbok::kernels {

enum class RewardClipping { kAbsOne, kSoftAsymmetric, kNone };

struct LossOptions {
  RewardClipping reward_clipping = RewardClipping::kAbsOne;
  float discounting = 0.99F;
  float baseline_cost = 0.5F;
  float entropy_cost = 0.01F;
  float clip_rho = 1;     // Caps the importance ratio in the value targets.
  float clip_pg_rho = 1;  // Caps the importance ratio in the policy gradient.
  float clip_c = 1;       // Caps the importance ratio in the trace.
  float lambda = 1;
  // The weight of half the square of how far a Gaussian's mean is beyond its bounds.
  float bound_cost = 1;
  // A step whose divergence is above this has no loss, and no trace crosses it. 0 is no limit.
  float trust_region = 0;
  // The weight of KL(uniform, policy), over the allowed choices of each head in use.
  float barrier_cost = 0;
};

// Sums over time and batch. The published hyperparameters depend on their not being means.
struct LossSums {
  float policy = 0;    // -log pi(action) * advantage, and the costs of bounds and barrier
  float baseline = 0;  // (target - value)^2 / 2
  float entropy = 0;   // pi log pi

  float Total(const LossOptions& options) const {
    return policy + options.baseline_cost * baseline + options.entropy_cost * entropy;
  }
};

enum class LossPass {
  kGradients,
  // For the surrogate kernel: no gradients, and advantages as in GAE, which have lambda in their
  // first step too and are not yet weighted by the importance ratio.
  kEstimates,
  kNewValues,  // The same again after the values have changed. Reads `log_rhos` and `divergences`,
               // and no logits.
};

// Arrays are [T][B] unless noted. Step t takes `choices[t]`, earns `rewards[t]` and ends as
// `outcomes[t]`. The heads make one joint action, with one importance ratio.
struct LossArgs {
  LossOptions options;
  int steps = 0;    // T
  int columns = 0;  // B
  int heads = 1;
  int width = 0;                        // The sum of the heads' sizes, and twice `gaussians`.
  const int32_t* head_sizes = nullptr;  // [heads]

  const float* logits = nullptr;        // [T][B][width]; kMaskedLogit or less forbids a choice.
  const float* values = nullptr;        // [T + 1][B]
  const float* final_values = nullptr;  // Matter only where the outcome is kTruncated.
  const int32_t* choices = nullptr;     // [T][B][heads]; a kUnused head adds nothing.
  const float* behaviour_log_probs = nullptr;
  const float* rewards = nullptr;
  const Outcome* outcomes = nullptr;
  // [B], or null for 1. For PopArt: advantages and value errors are divided by these scales, and
  // `d_values` is the gradient of the scaled values.
  const float* value_scales = nullptr;
  const float* entropy_scale = nullptr;  // One factor of the entropy cost, or null for 1.

  // The last logits are this many means, then as many deviations as common/step.h has them. A
  // Gaussian head has a size of 0 and no choice.
  int gaussians = 0;
  const float* action_values = nullptr;  // [T][B][gaussians]
  const float* action_bounds = nullptr;  // [gaussians][2]: least and most. Null for -1 and 1.
  float log_deviation_below = kLogDeviationBelow;

  LossPass pass = LossPass::kGradients;

  // The gradients of LossSums::Total, with targets and advantages held constant.
  float* d_logits = nullptr;  // [T][B][width]
  float* d_values = nullptr;
  float* clipped_rewards = nullptr;
  float* log_rhos = nullptr;
  float* targets = nullptr;  // The paper's v_s.
  float* advantages = nullptr;
  LossSums* column_sums = nullptr;  // [B]

  // These two are used only with a trust region. math/trust_region-inl.h defines the divergence.
  const float* behaviour_logits = nullptr;  // [T][B][width]
  float* divergences = nullptr;
};

}  // namespace springbok::kernels
