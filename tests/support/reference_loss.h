#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "envs/environment.h"
#include "kernels/loss.h"
#include "store/safetensors.h"

namespace springbok {

template <typename T>
at::Tensor Doubles(const std::vector<T>& values) {
  return at::tensor(std::vector<double>(values.begin(), values.end()), at::kDouble);
}

// The norm of the difference, as a share of the norm of `want`.
inline double RelativeError(const at::Tensor& got, const at::Tensor& want) {
  return got.flatten().sub(want.flatten()).norm().div(want.norm()).item<double>();
}

// A checkpoint's weights in float64, by the parameter's name, ready for autograd.
inline std::map<std::string, at::Tensor> ReferenceWeights(
    const std::map<std::string, StoredTensor>& tensors) {
  std::map<std::string, at::Tensor> weights;
  for (const auto& [name, tensor] : tensors) {
    if (!name.starts_with("weights/")) continue;
    const bool trained = name.ends_with("weight") || name.ends_with("bias");
    weights[name.substr(8)] =
        Doubles(tensor.values).view(tensor.shape).clone().requires_grad_(trained);
  }
  return weights;
}

struct ReferenceStep {
  at::Tensor log_prob;  // Of the joint action.
  at::Tensor negative_entropy;
  at::Tensor value;
  double scale = 1;  // Of the level's values.
  double behaviour_log_prob = 0;
  StepResult result;
  double next_value = 0;  // Of the same episode, even if that was truncated.
  bool trusted = true;
};

struct ReferenceEstimate {
  double rho = 1;  // Capped.
  double target = 0;
  // Both in units of the level's scale, and not yet weighted by `rho`.
  double advantage = 0;
  double traced_advantage = 0;  // With lambda in its first step too, as in GAE.
};

// V-trace for one unroll, with rewards clipped to 1 and all ratios capped at 1.
inline std::vector<ReferenceEstimate> ReferenceEstimates(std::span<const ReferenceStep> steps,
                                                         const kernels::LossOptions& options) {
  std::vector<ReferenceEstimate> estimates;
  double next_target = steps.back().next_value;
  for (const ReferenceStep& step : std::views::reverse(steps)) {
    const double next_value = step.result.outcome == Outcome::kTerminated ? 0 : step.next_value;
    if (step.result.outcome != Outcome::kRunning) next_target = next_value;
    const double rho =
        step.trusted
            ? std::min(std::exp(step.log_prob.item<double>() - step.behaviour_log_prob), 1.0)
            : 0;
    const double reward = std::clamp(step.result.reward, -1.0F, 1.0F);
    const double value = step.value.item<double>();
    const double advantage = reward + options.discounting * next_target - value;
    const double traced =
        reward + options.discounting * std::lerp(next_value, next_target, options.lambda) - value;
    next_target = value + rho * traced;
    estimates.push_back({rho, next_target, advantage / step.scale, traced / step.scale});
  }
  std::ranges::reverse(estimates);
  return estimates;
}

inline at::Tensor ValueAndEntropyLoss(const ReferenceStep& step, double target,
                                      const kernels::LossOptions& options) {
  return step.negative_entropy.mul(options.entropy_cost)
      .add(step.value.sub(target).div(step.scale).square(), 0.5 * options.baseline_cost);
}

// IMPALA's loss for one unroll.
inline at::Tensor ReferenceLoss(std::span<const ReferenceStep> steps,
                                const kernels::LossOptions& options) {
  at::Tensor loss = at::zeros({}, at::kDouble);
  for (size_t t = 0; const ReferenceEstimate& estimate : ReferenceEstimates(steps, options)) {
    const ReferenceStep& step = steps[t++];
    if (!step.trusted) continue;
    loss = loss.sub(step.log_prob, estimate.rho * estimate.advantage)
               .add(ValueAndEntropyLoss(step, estimate.target, options));
  }
  return loss;
}

// The surrogate loss of a batch with normalised advantages, before the policy has moved.
inline at::Tensor ReferenceSurrogate(std::span<const std::vector<ReferenceStep>> unrolls,
                                     const kernels::LossOptions& options) {
  at::Tensor loss = at::zeros({}, at::kDouble);
  std::vector<double> advantages;
  std::vector<at::Tensor> ratios;
  for (const std::vector<ReferenceStep>& steps : unrolls) {
    for (size_t t = 0; const ReferenceEstimate& estimate : ReferenceEstimates(steps, options)) {
      const ReferenceStep& step = steps[t++];
      if (!step.trusted) continue;
      advantages.push_back(estimate.traced_advantage);
      ratios.push_back(step.log_prob.sub(step.log_prob.detach()).exp().mul(estimate.rho));
      loss = loss.add(ValueAndEntropyLoss(step, estimate.target, options));
    }
  }
  const at::Tensor raw = Doubles(advantages);
  return loss.sub(at::stack(ratios).dot(raw.sub(raw.mean()).div(raw.std(/*unbiased=*/true))));
}

}  // namespace springbok
