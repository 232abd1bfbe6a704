#include <algorithm>
#include <array>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/loss.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::simd::HWY_NAMESPACE {
namespace {

#include "kernels/simd/ops-inl.h"

#include "kernels/math/basic-inl.h"
#include "kernels/math/gaussian-inl.h"
#include "kernels/math/loss-inl.h"
#include "kernels/math/surrogate-inl.h"
#include "kernels/math/trust_region-inl.h"

// Neighbouring rows of the logits, one to a lane. Spare lanes repeat the last row, so that
// they read and write nothing out of bounds.
struct Row {
  const float* logits;
  float* gradients;
  const int32_t* choices;
  const float* action_values;
  hn::Vec<Ints> logit_offsets;
  hn::Vec<Ints> choice_offsets;
  hn::Vec<Ints> value_offsets;
  size_t count;

  HWY_INLINE F Logit(int index) const {
    return hn::GatherIndex(Floats(), logits + index, logit_offsets);
  }
  HWY_INLINE F Choice(int head) const {
    return hn::ConvertTo(Floats(), hn::GatherIndex(Ints(), choices + head, choice_offsets));
  }
  HWY_INLINE F ActionValue(int index) const {
    return hn::GatherIndex(Floats(), action_values + index, value_offsets);
  }
  HWY_INLINE void StoreGradient(int index, F value) const {
    hn::ScatterIndexN(value, Floats(), gradients + index, logit_offsets, count);
  }
};

// 0, 1, 2 and so on, up to `count` - 1.
HWY_INLINE hn::Vec<Ints> LaneNumbers(size_t count) {
  return hn::Min(hn::Iota(Ints(), 0), hn::Set(Ints(), static_cast<int>(count) - 1));
}

void StoreSums(const StepLosses& sums, LossSums* out, size_t count) {
  std::array<std::array<float, hn::MaxLanes(Floats())>, 3> lanes;
  hn::StoreU(sums.policy, Floats(), lanes[0].data());
  hn::StoreU(sums.baseline, Floats(), lanes[1].data());
  hn::StoreU(sums.entropy, Floats(), lanes[2].data());
  for (size_t i = 0; i < count; ++i) out[i] = {lanes[0][i], lanes[1][i], lanes[2][i]};
}

void RunColumns(const LossArgs& args, int first, size_t count) {
  const auto lane = LaneNumbers(count);
  const bool differentiates = args.pass == LossPass::kGradients;
  const bool keeps_rhos = args.pass == LossPass::kNewValues;
  const auto logit_offsets = lane * hn::Set(Ints(), args.width);
  const auto choice_offsets = lane * hn::Set(Ints(), args.heads);
  StepLosses sums = {Splat(0), Splat(0), Splat(0)};
  F correction = Splat(0);
  const F scale = args.value_scales == nullptr
                      ? Splat(1)
                      : hn::GatherIndex(Floats(), args.value_scales + first, lane);
  for (int64_t t = args.steps - 1; t >= 0; --t) {
    const int64_t index = t * args.columns + first;
    const Elements<false> at = {index, count};
    const Row row = {args.logits + index * args.width,
                     args.d_logits + index * args.width,
                     args.choices + index * args.heads,
                     args.action_values + index * args.gaussians,
                     logit_offsets,
                     choice_offsets,
                     lane * hn::Set(Ints(), args.gaussians),
                     count};
    PolicyTerms policy = {};
    if (!keeps_rhos) policy = EvaluatePolicy(args, row);
    F trust = Splat(1);
    if (args.options.trust_region > 0) {
      const F divergence = keeps_rhos ? at.Load(args.divergences) : Divergence(args, row, index);
      at.Store(args.divergences, divergence);
      trust = Trust(args.options, divergence);
    }
    const auto* outcomes = reinterpret_cast<const int32_t*>(args.outcomes + index);
    const Transition step = {
        .log_rho = keeps_rhos ? at.Load(args.log_rhos)
                              : policy.log_prob - at.Load(args.behaviour_log_probs),
        .reward = ClipReward(args.options.reward_clipping, at.Load(args.rewards)),
        .outcome = hn::ConvertTo(Floats(), hn::LoadN(Ints(), outcomes, count)),
        .value = at.Load(args.values),
        .next_value = at.Load(args.values + args.columns),
        .final_value = at.Load(args.final_values),
        .trust = trust};
    const Corrected unscaled = VTraceStep(args, step, correction);
    const Corrected corrected = InUnitsOf(scale, unscaled);
    correction = unscaled.correction;
    if (differentiates) {
      StorePolicyGradient(args, row, policy.first_head, corrected.advantage, trust);
      at.Store(args.d_values, AddLosses(args.options, policy, corrected, trust, sums));
    }
    at.Store(args.clipped_rewards, step.reward);
    at.Store(args.log_rhos, step.log_rho);
    at.Store(args.targets, step.value + correction);
    at.Store(args.advantages, corrected.advantage);
  }
  if (differentiates) StoreSums(sums, args.column_sums + first, count);
}

void RunLoss(const LossArgs& args) {
  const int lanes = static_cast<int>(hn::Lanes(Floats()));
  for (int first = 0; first < args.columns; first += lanes) {
    RunColumns(args, first, std::min(lanes, args.columns - first));
  }
}

F ValueScalesOf(const LossArgs& batch, const int32_t* steps, size_t count) {
  if (batch.value_scales == nullptr) return Splat(1);
  std::array<float, hn::MaxLanes(Floats())> scales;
  scales.fill(1);
  for (size_t i = 0; i < count; ++i) scales[i] = batch.value_scales[steps[i] % batch.columns];
  return hn::LoadU(Floats(), scales.data());
}

void AddSurrogateRows(const SurrogateArgs& args, int64_t first, size_t count, SurrogateSums& sums) {
  const LossArgs& batch = args.batch;
  const auto lane = LaneNumbers(count);
  const auto steps = hn::GatherIndex(Ints(), args.steps + first, lane);
  const Row row = {args.logits + first * batch.width,
                   args.d_logits + first * batch.width,
                   batch.choices,
                   batch.action_values,
                   lane * hn::Set(Ints(), batch.width),
                   steps * hn::Set(Ints(), batch.heads),
                   steps * hn::Set(Ints(), batch.gaussians),
                   count};
  const Estimate estimate = {
      hn::GatherIndex(Floats(), batch.behaviour_log_probs, steps),
      hn::GatherIndex(Floats(), batch.log_rhos, steps),
      hn::GatherIndex(Floats(), batch.targets, steps),
      hn::GatherIndex(Floats(), batch.advantages, steps),
      ValueScalesOf(batch, args.steps + first, count),
      batch.options.trust_region > 0
          ? Trust(batch.options, hn::GatherIndex(Floats(), batch.divergences, steps))
          : Splat(1)};
  const Elements<false> at = {first, count};
  const SurrogateTerms terms = SurrogateStep(args, row, estimate, at.Load(args.values));
  at.Store(args.d_values, terms.d_value);
  const auto used = hn::FirstN(Floats(), count);
  sums.policy += hn::MaskedReduceSum(Floats(), used, terms.policy);
  sums.baseline += hn::MaskedReduceSum(Floats(), used, terms.baseline);
  sums.entropy += hn::MaskedReduceSum(Floats(), used, terms.entropy);
  sums.kl += hn::MaskedReduceSum(Floats(), used, terms.kl);
  sums.clipped += hn::MaskedReduceSum(Floats(), used, terms.clipped);
}

void RunSurrogate(const SurrogateArgs& args) {
  const int lanes = static_cast<int>(hn::Lanes(Floats()));
  std::fill_n(args.sums, SurrogateSumsFor(args.rows), SurrogateSums());
  for (int first = 0; first < args.rows; first += lanes) {
    AddSurrogateRows(args, first, std::min(lanes, args.rows - first),
                     args.sums[first / kRowsPerSurrogateSum]);
  }
}

}  // namespace
}  // namespace springbok::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels::simd {

HWY_EXPORT(RunLoss);
void Loss(const LossArgs& args) { HWY_DYNAMIC_DISPATCH(RunLoss)(args); }

HWY_EXPORT(RunSurrogate);
void Surrogate(const SurrogateArgs& args) { HWY_DYNAMIC_DISPATCH(RunSurrogate)(args); }

}  // namespace springbok::kernels::simd
#endif
