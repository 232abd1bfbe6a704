#pragma once

#include <ATen/ops/cat.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "learner/update/surrogate.h"

namespace springbok {

// Ends a batch's optimizer steps once the policy has moved too far, and totals those that were
// taken. It decides on the device, so a GPU that learns alone goes through the later minibatches
// and skips their steps. Several learners all stop at once, whatever their devices: each minibatch
// has a sum in which all take part.
class KlGuard {
 public:
  // A `max_kl` of 0 never halts.
  KlGuard(const Compute& compute, double max_kl)
      : device_path_(compute.device_path),
        max_kl_(max_kl),
        halted_(at::zeros({1}, Floats(compute).dtype(at::kBool))),
        one_(at::ones({1}, Floats(compute))),
        totals_(at::zeros({Surrogate::kSums + 2}, Floats(compute))) {}

  // Starts a batch.
  void Reset() const {
    halted_.zero_();
    totals_.zero_();
  }

  // Takes a minibatch's sums before its step. Returns false if no more need be computed.
  bool Check(const at::Tensor& sums, int rows, const Peers& peers) const {
    if (max_kl_ == 0) return true;
    const at::Tensor kl = peers.Sum(sums.narrow(0, Surrogate::kKl, 1).clone());
    halted_.logical_or_(kl.gt(max_kl_ * rows * peers.count));
    return (device_path_ && peers.count == 1) || !halted_.item<bool>();
  }

  const bool* halted() const { return halted_.data_ptr<bool>(); }

  void Count(const at::Tensor& sums, const at::Tensor& grad_norm) {
    totals_.add_(at::cat({sums, grad_norm, one_}).masked_fill_(halted_, 0));
  }

  // Over the steps that were taken: the sums' means, and then the mean norm.
  at::Tensor Means() const { return totals_.slice(0, 0, -1).div(steps()); }
  at::Tensor steps() const { return totals_.slice(0, -1); }

 private:
  bool device_path_;
  double max_kl_;
  at::Tensor halted_;
  at::Tensor one_;
  at::Tensor totals_;
};

}  // namespace springbok
