#pragma once

#include <ATen/core/Tensor.h>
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
};

// IMPALA's loss for one unroll, with rewards clipped to 1 and all ratios capped at 1. Adds each
// step's target to `targets`, the last first.
inline at::Tensor ReferenceLoss(std::span<const ReferenceStep> steps,
                                const kernels::LossOptions& options, std::vector<double>& targets) {
  at::Tensor loss = at::zeros({}, at::kDouble);
  double next_target = steps.back().next_value;
  for (const ReferenceStep& step : std::views::reverse(steps)) {
    const double next_value = step.result.outcome == Outcome::kTerminated ? 0 : step.next_value;
    if (step.result.outcome != Outcome::kRunning) next_target = next_value;
    const double rho =
        std::min(std::exp(step.log_prob.item<double>() - step.behaviour_log_prob), 1.0);
    const double reward = std::clamp(step.result.reward, -1.0F, 1.0F);
    const double value = step.value.item<double>();
    const double advantage = rho * (reward + options.discounting * next_target - value);
    next_target = value + rho * (reward + options.discounting * next_value - value) +
                  options.discounting * options.lambda * rho * (next_target - next_value);
    targets.push_back(next_target);
    loss =
        loss.sub(step.log_prob.mul(advantage / step.scale))
            .add(step.value.sub(next_target).div(step.scale).square(), 0.5 * options.baseline_cost)
            .add(step.negative_entropy, options.entropy_cost);
  }
  return loss;
}

}  // namespace springbok
