#pragma once

#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include <utility>

#include "learner/update/surrogate.h"

namespace springbok {

// Ends a batch's optimizer steps once the policy has moved too far, and totals those that were
// taken. It decides on the device, so a GPU that learns alone goes through the later minibatches
// and skips their steps. Several learners all stop at once, whatever their devices: each minibatch
// has a sum in which all take part.
class KlGuard {
 public:
  // A `max_kl` of 0 never halts.
  KlGuard(const Compute& compute, double max_kl, Peers peers)
      : stops_(!compute.device_path || peers.count > 1),
        max_kl_(max_kl),
        peers_(std::move(peers)),
        halted_(at::zeros({1}, Floats(compute).dtype(at::kBool))),
        one_(at::ones({1}, Floats(compute))),
        totals_(at::zeros({Surrogate::kSums + 2}, Floats(compute))) {}

  // Takes a minibatch's sums before its step. Returns false if no more need be computed. The first
  // step is always taken: its divergence is only rounding.
  bool Check(const at::Tensor& sums, int rows) {
    if (std::exchange(first_, false) || max_kl_ == 0) return true;
    const at::Tensor kl = peers_.Sum(sums.narrow(0, Surrogate::kKl, 1).clone());
    halted_.logical_or_(kl.gt(max_kl_ * rows * peers_.count));
    return !stops_ || !halted_.item<bool>();
  }

  const bool* halted() const { return halted_.data_ptr<bool>(); }

  void Count(const at::Tensor& sums, const at::Tensor& grad_norm) {
    totals_.add_(at::cat({sums, grad_norm, one_}).masked_fill_(halted_, 0));
  }

  // Over the steps that were taken: the sums' means, and then the mean norm.
  at::Tensor Means() const { return totals_.slice(0, 0, -1).div(steps()); }
  at::Tensor steps() const { return totals_.slice(0, -1); }

 private:
  bool stops_;
  double max_kl_;
  Peers peers_;
  bool first_ = true;
  at::Tensor halted_;
  at::Tensor one_;
  at::Tensor totals_;
};

}  // namespace springbok
