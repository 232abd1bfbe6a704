#include "model/value_head.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/stack.h>

#include <cmath>
#include <utility>

namespace springbok {
namespace {

constexpr double kLeastDeviation = 1e-4;
constexpr double kMostDeviation = 1e6;

}  // namespace

ValueHead::ValueHead(const Plan& plan, const Compute& compute, Parameters& parameters)
    : plan_(plan),
      compute_(compute),
      parameters_(parameters),
      levels_(at::arange(plan.options.levels, Floats(compute).dtype(at::kInt))) {}

at::Tensor ValueHead::Forward(const at::Tensor& features, const BatchView& batch) const {
  return ValuesOf(at::linear(features, parameters_.Weight(plan_.value.weight),
                             parameters_.Weight(plan_.value.bias)),
                  batch);
}

at::Tensor ValueHead::ValuesOf(const at::Tensor& outputs, const BatchView& batch) const {
  if (popart()) outputs.mul_(Deviations()).add_(parameters_.Weight(plan_.value_mean));
  if (outputs.size(1) == 1) return outputs.view({-1});
  return outputs.view({-1, batch.columns, plan_.options.levels})
      .mul_(OneHot(batch))
      .sum(2)
      .view({-1});
}

at::Tensor ValueHead::Scales(const BatchView& batch) const {
  return popart() ? OneHot(batch).mv(Deviations()) : at::Tensor();
}

at::Tensor ValueHead::OutputGradients(const BatchView& batch, const at::Tensor& d_values) const {
  if (!popart() || plan_.options.levels == 1) return d_values.view({-1, 1});
  return d_values.view({-1, batch.columns, 1}).mul(OneHot(batch)).flatten(0, 1);
}

void ValueHead::Observe(const BatchView& batch, const at::Tensor& targets) {
  const at::Tensor members = OneHot(batch);
  const at::Tensor offsets =
      targets.view({-1, batch.columns}).sub(members.mv(parameters_.Weight(plan_.value_mean)));
  const at::Tensor sums = at::stack(
      {members.sum(0), members.t().mv(offsets.mean(0)), members.t().mv(offsets.square().mean(0))});
  observed_ = observed_.defined() ? observed_.add_(sums) : sums;
}

// Stores the variance, not the second moment: beside a large mean, float32 would round the variance
// away.
void ValueHead::UpdateStatistics(double rate, const at::Tensor& guard, const Peers& peers) {
  const at::Tensor& mean = parameters_.Weight(plan_.value_mean);
  const at::Tensor& variance = parameters_.Weight(plan_.value_variance);
  const at::Tensor sums =
      peers.Sum(std::exchange(observed_, {}).masked_fill_(guard.isfinite().logical_not(), 0));
  const at::Tensor share = sums[0].mul(std::log1p(-rate)).expm1_().neg_();
  const at::Tensor shift = sums[1].div(sums[0].clamp_min(1)).mul_(share);
  const at::Tensor spread = sums[2].div(sums[0].clamp_min(1));

  const at::Tensor before = Deviations();
  mean.add_(shift);
  variance.addcmul_(share, spread.sub(variance)).sub_(shift.square()).clamp_min_(0);
  const at::Tensor after = Deviations();
  const at::Tensor ratio = before.div(after);
  parameters_.Weight(plan_.value.weight).mul_(ratio.view({-1, 1}));
  parameters_.Weight(plan_.value.bias).mul_(ratio).sub_(shift.div(after));
}

at::Tensor ValueHead::OneHot(const BatchView& batch) const {
  return Borrow(batch.levels, {batch.columns, 1}, DeviceOf(compute_)).eq(levels_).to(at::kFloat);
}

at::Tensor ValueHead::Deviations() const {
  return parameters_.Weight(plan_.value_variance).sqrt().clamp_(kLeastDeviation, kMostDeviation);
}

}  // namespace springbok
