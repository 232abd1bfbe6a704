#include "kernels/cuda/kernels.h"

namespace springbok::kernels::cuda {
namespace {

#include "kernels/math/gaussian-inl.h"
#include "kernels/math/loss-inl.h"
#include "kernels/math/surrogate-inl.h"
#include "kernels/math/trust_region-inl.h"

struct Row {
  const LossArgs& args;
  int64_t step;  // Of the batch.
  const float* logits;
  float* gradients;

  __device__ float Logit(int i) const { return logits[i]; }
  __device__ float Choice(int head) const { return args.choices[step * args.heads + head]; }
  __device__ float ActionValue(int i) const {
    return args.action_values[step * args.gaussians + i];
  }
  __device__ void StoreGradient(int i, float value) const { gradients[i] = value; }
};

__device__ float TrustAt(const LossArgs& args, int64_t step) {
  return args.options.trust_region > 0 ? Trust(args.options, args.divergences[step]) : 1;
}

// A block takes one unroll, kThreads steps at a time from its end. Each thread evaluates the policy
// of a step; one runs the recursion over shared memory; each then writes its step's gradients.
__global__ void LossKernel(LossArgs args) {
  __shared__ Transition transitions[kThreads];
  __shared__ Corrected results[kThreads];
  const int thread = static_cast<int>(threadIdx.x);
  const bool differentiates = args.pass == LossPass::kGradients;
  const bool keeps_rhos = args.pass == LossPass::kNewValues;
  StepLosses sums = {0, 0, 0};
  float correction = 0;
  const float scale = args.value_scales == nullptr ? 1 : args.value_scales[blockIdx.x];
  for (int end = args.steps; end > 0; end -= kThreads) {
    const int count = end < kThreads ? end : kThreads;
    const int64_t index = int64_t{end - count + thread} * args.columns + blockIdx.x;
    const Row row = {args, index, args.logits + index * args.width,
                     args.d_logits + index * args.width};
    PolicyTerms policy = {};
    if (thread < count) {
      if (!keeps_rhos) policy = EvaluatePolicy(args, row);
      if (!keeps_rhos && args.options.trust_region > 0)
        args.divergences[index] = Divergence(args, row, index);
      transitions[thread] = {
          keeps_rhos ? args.log_rhos[index] : policy.log_prob - args.behaviour_log_probs[index],
          ClipReward(args.options.reward_clipping, args.rewards[index]),
          static_cast<float>(args.outcomes[index]),
          args.values[index],
          args.values[index + args.columns],
          args.final_values[index],
          TrustAt(args, index)};
    }
    __syncthreads();
    for (int t = count - 1; thread == 0 && t >= 0; --t) {
      results[t] = VTraceStep(args, transitions[t], correction);
      correction = results[t].correction;
    }
    __syncthreads();
    if (thread < count) {
      const Corrected result = InUnitsOf(scale, results[thread]);
      if (differentiates) {
        const float trust = transitions[thread].trust;
        StorePolicyGradient(args, row, policy.first_head, result.advantage, trust);
        args.d_values[index] = AddLosses(args.options, policy, result, trust, sums);
      }
      args.clipped_rewards[index] = transitions[thread].reward;
      args.log_rhos[index] = transitions[thread].log_rho;
      args.targets[index] = transitions[thread].value + results[thread].correction;
      args.advantages[index] = result.advantage;
    }
  }
  const LossSums total = {BlockSum(sums.policy), BlockSum(sums.baseline), BlockSum(sums.entropy)};
  if (thread == 0 && differentiates) args.column_sums[blockIdx.x] = total;
}

static_assert(kRowsPerSurrogateSum == kThreads);

// A thread takes one row.
__global__ void SurrogateKernel(SurrogateArgs args) {
  const LossArgs& batch = args.batch;
  const int64_t index = FirstItem();
  SurrogateTerms terms = {};
  if (index < args.rows) {
    const int32_t step = args.steps[index];
    const Row row = {batch, step, args.logits + index * batch.width,
                     args.d_logits + index * batch.width};
    const Estimate estimate = {
        batch.behaviour_log_probs[step],
        batch.log_rhos[step],
        batch.targets[step],
        batch.advantages[step],
        batch.value_scales == nullptr ? 1 : batch.value_scales[step % batch.columns],
        TrustAt(batch, step)};
    terms = SurrogateStep(args, row, estimate, args.values[index]);
    args.d_values[index] = terms.d_value;
  }
  const SurrogateSums total = {BlockSum(terms.policy), BlockSum(terms.baseline),
                               BlockSum(terms.entropy), BlockSum(terms.kl),
                               BlockSum(terms.clipped)};
  if (threadIdx.x == 0) args.sums[blockIdx.x] = total;
}

}  // namespace

void Loss(const LossArgs& args) { Launch(LossKernel, args.columns, kThreads, args); }

void Surrogate(const SurrogateArgs& args) {
  Launch(SurrogateKernel, SurrogateSumsFor(args.rows), kThreads, args);
}

}  // namespace springbok::kernels::cuda
