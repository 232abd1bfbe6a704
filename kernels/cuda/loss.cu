#include "kernels/cuda/kernels.h"

namespace springbok::kernels::cuda {
namespace {

#include "kernels/math/loss-inl.h"

struct Row {
  const LossArgs& args;
  int64_t index;

  __device__ float Logit(int i) const { return args.logits[index * args.width + i]; }
  __device__ float Choice(int head) const { return args.choices[index * args.heads + head]; }
  __device__ float ActionValue(int i) const {
    return args.action_values[index * args.gaussians + i];
  }
  __device__ void StoreGradient(int i, float value) const {
    args.d_logits[index * args.width + i] = value;
  }
};

// A block takes one unroll, kThreads steps at a time from its end. Each thread evaluates the policy
// of a step; one runs the recursion over shared memory; each then writes its step's gradients.
__global__ void LossKernel(LossArgs args) {
  __shared__ Transition transitions[kThreads];
  __shared__ Corrected results[kThreads];
  const int thread = static_cast<int>(threadIdx.x);
  StepLosses sums = {0, 0, 0};
  float correction = 0;
  const float scale = args.value_scales == nullptr ? 1 : args.value_scales[blockIdx.x];
  for (int end = args.steps; end > 0; end -= kThreads) {
    const int count = end < kThreads ? end : kThreads;
    const int64_t index = int64_t{end - count + thread} * args.columns + blockIdx.x;
    const Row row = {args, index};
    PolicyTerms policy = {};
    if (thread < count) {
      policy = EvaluatePolicy(args, row);
      transitions[thread] = {policy.log_prob - args.behaviour_log_probs[index],
                             ClipReward(args.options.reward_clipping, args.rewards[index]),
                             static_cast<float>(args.outcomes[index]),
                             args.values[index],
                             args.values[index + args.columns],
                             args.final_values[index]};
    }
    __syncthreads();
    for (int t = count - 1; thread == 0 && t >= 0; --t) {
      results[t] = VTraceStep(args.options, transitions[t], correction);
      correction = results[t].correction;
    }
    __syncthreads();
    if (thread < count) {
      const Corrected result = InUnitsOf(scale, results[thread]);
      StorePolicyGradient(args, row, policy.first_head, result.advantage);
      args.d_values[index] = AddLosses(args.options, policy, result, sums);
      args.clipped_rewards[index] = transitions[thread].reward;
      args.log_rhos[index] = transitions[thread].log_rho;
      args.targets[index] = transitions[thread].value + results[thread].correction;
      args.advantages[index] = result.advantage;
    }
  }
  const LossSums total = {BlockSum(sums.policy), BlockSum(sums.baseline), BlockSum(sums.entropy)};
  if (thread == 0) args.column_sums[blockIdx.x] = total;
}

}  // namespace

void Loss(const LossArgs& args) { Launch(LossKernel, args.columns, kThreads, args); }

}  // namespace springbok::kernels::cuda
