#pragma once

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <vector>

#include "learner/update/updater.h"
#include "model/network.h"

namespace springbok {

// The loss kernel's arguments and the device memory behind its results.
class Loss {
 public:
  // `entropy_scale` lies on the device.
  Loss(const Plan& plan, const Compute& compute, const UpdateOptions& options,
       const float* entropy_scale)
      : compute_(compute) {
    const Spec& spec = plan.spec;
    const int64_t rows = int64_t{options.unroll_length} * options.batch_size;
    std::vector<int32_t> sizes;
    sizes.reserve(spec.heads.size());
    for (const HeadSpec& head : spec.heads)
      sizes.push_back(head.kind == HeadKind::kCategorical ? head.size : 0);
    head_sizes_ = Borrow(sizes.data(), {std::ssize(sizes)}).clone().to(DeviceOf(compute));
    const std::vector<float> bounds = spec.action_bounds();
    bounds_ = Borrow(bounds.data(), {std::ssize(bounds)}).clone().to(DeviceOf(compute));
    d_logits_ = at::empty({rows, spec.policy_width()}, Floats(compute));
    per_step_ = at::zeros({kArrays, rows}, Floats(compute));
    column_sums_ = at::empty({options.batch_size, 3}, Floats(compute));
    value_scales_ = at::empty({options.batch_size}, Floats(compute));
    const auto array = [&](Array which) { return per_step_.data_ptr<float>() + which * rows; };
    args_ = {.options = options.loss,
             .steps = options.unroll_length,
             .columns = options.batch_size,
             .heads = static_cast<int>(sizes.size()),
             .width = spec.policy_width(),
             .head_sizes = head_sizes_.data_ptr<int32_t>(),
             .final_values = array(kFinalValues),
             .value_scales = plan.options.popart ? value_scales_.data_ptr<float>() : nullptr,
             .entropy_scale = entropy_scale,
             .gaussians = spec.action_values(),
             .action_bounds = bounds_.data_ptr<float>(),
             .log_deviation_below = plan.options.log_deviation_below(),
             .d_logits = d_logits_.data_ptr<float>(),
             .d_values = array(kValueGradients),
             .clipped_rewards = array(kClippedRewards),
             .log_rhos = array(kLogRhos),
             .targets = array(kTargets),
             .advantages = array(kAdvantages),
             .column_sums = static_cast<kernels::LossSums*>(column_sums_.data_ptr()),
             .divergences = array(kDivergences)};
  }

  // Takes ValueHead::Scales.
  void SetValueScales(const at::Tensor& scales) const {
    if (scales.defined()) value_scales_.copy_(scales);
  }

  // Row t + 1 of a batch holds what followed the action at observation t.
  void SetBatch(const BatchView& batch) {
    args_.choices = batch.choices + batch.row(1, 0) * args_.heads;
    args_.action_values = batch.values + batch.row(1, 0) * args_.gaussians;
    args_.behaviour_log_probs = batch.log_probs;
    args_.behaviour_logits = batch.logits;
    args_.rewards = batch.rewards + batch.row(1, 0);
    args_.outcomes = batch.outcomes + batch.row(1, 0);
  }

  void Run(kernels::LossPass pass, const Network::Outputs& outputs) const {
    kernels::LossArgs args = args_;
    args.pass = pass;
    args.logits = outputs.logits.data_ptr<float>();
    args.values = outputs.values.data_ptr<float>();
    compute_.kernels->loss(args);
  }

  const kernels::LossArgs& args() const { return args_; }
  at::Tensor advantages() const { return per_step_[kAdvantages]; }
  at::Tensor final_values() const { return per_step_[kFinalValues]; }
  at::Tensor targets() const { return per_step_[kTargets]; }
  const at::Tensor& d_logits() const { return d_logits_; }
  at::Tensor d_values() const { return per_step_[kValueGradients]; }

  bool has_trust_region() const { return args_.options.trust_region > 0; }
  // For each step, 1 if it is inside that region, and otherwise 0.
  at::Tensor Trusted() const {
    return per_step_[kDivergences].le(args_.options.trust_region).to(at::kFloat);
  }

  // Those of kernels::LossSums.
  at::Tensor Sums() const { return column_sums_.sum(0); }
  at::Tensor MaxAbsLogRho() const { return per_step_[kLogRhos].abs().max().view({1}); }
  // The share of the targets' variance that the last run's `values` account for.
  at::Tensor ExplainedVariance(const at::Tensor& values) const {
    const at::Tensor errors = targets().sub(values.narrow(0, 0, per_step_.size(1)));
    return errors.var(/*unbiased=*/false)
        .div_(targets().var(/*unbiased=*/false))
        .neg_()
        .add_(1)
        .view({1});
  }

 private:
  enum Array {
    kFinalValues,
    kValueGradients,
    kClippedRewards,
    kLogRhos,
    kTargets,
    kAdvantages,
    kDivergences,
    kArrays
  };

  Compute compute_;
  kernels::LossArgs args_;
  at::Tensor head_sizes_;
  at::Tensor bounds_;
  at::Tensor value_scales_;
  at::Tensor d_logits_;
  at::Tensor per_step_;
  at::Tensor column_sums_;
};

}  // namespace springbok
