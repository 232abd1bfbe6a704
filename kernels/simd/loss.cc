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
#include "kernels/math/loss-inl.h"

// One step of neighbouring columns, one to a lane. Spare lanes repeat the last column, so that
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

void StoreSums(const StepLosses& sums, LossSums* out, size_t count) {
  std::array<std::array<float, hn::MaxLanes(Floats())>, 3> lanes;
  hn::StoreU(sums.policy, Floats(), lanes[0].data());
  hn::StoreU(sums.baseline, Floats(), lanes[1].data());
  hn::StoreU(sums.entropy, Floats(), lanes[2].data());
  for (size_t i = 0; i < count; ++i) out[i] = {lanes[0][i], lanes[1][i], lanes[2][i]};
}

void RunColumns(const LossArgs& args, int first, size_t count) {
  const auto lane = hn::Min(hn::Iota(Ints(), 0), hn::Set(Ints(), static_cast<int>(count) - 1));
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
    const PolicyTerms policy = EvaluatePolicy(args, row);
    const auto* outcomes = reinterpret_cast<const int32_t*>(args.outcomes + index);
    const Transition step = {
        .log_rho = policy.log_prob - at.Load(args.behaviour_log_probs),
        .reward = ClipReward(args.options.reward_clipping, at.Load(args.rewards)),
        .outcome = hn::ConvertTo(Floats(), hn::LoadN(Ints(), outcomes, count)),
        .value = at.Load(args.values),
        .next_value = at.Load(args.values + args.columns),
        .final_value = at.Load(args.final_values)};
    const Corrected unscaled = VTraceStep(args.options, step, correction);
    const Corrected corrected = InUnitsOf(scale, unscaled);
    correction = unscaled.correction;
    StorePolicyGradient(args, row, policy.first_head, corrected.advantage);
    at.Store(args.d_values, AddLosses(args.options, policy, corrected, sums));
    at.Store(args.clipped_rewards, step.reward);
    at.Store(args.log_rhos, step.log_rho);
    at.Store(args.targets, step.value + correction);
    at.Store(args.advantages, corrected.advantage);
  }
  StoreSums(sums, args.column_sums + first, count);
}

void RunLoss(const LossArgs& args) {
  const int lanes = static_cast<int>(hn::Lanes(Floats()));
  for (int first = 0; first < args.columns; first += lanes) {
    RunColumns(args, first, std::min(lanes, args.columns - first));
  }
}

}  // namespace
}  // namespace springbok::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels::simd {

HWY_EXPORT(RunLoss);
void Loss(const LossArgs& args) { HWY_DYNAMIC_DISPATCH(RunLoss)(args); }

}  // namespace springbok::kernels::simd
#endif
