#pragma once

#include "common/batch.h"
#include "model/parameters.h"
#include "model/peers.h"

namespace springbok {

// Turns one observation's frames into a torso's input.
class Input {
 public:
  Input(const Plan& plan, const TorsoPlan& torso, const Compute& compute, Parameters& parameters);

  // The input kernel's arguments for all rows of `batch`. The caller sets `out`.
  kernels::InputArgs Args(const BatchView& batch);

  // Keeps what the next UpdateStatistics needs of this batch.
  void Observe(const BatchView& batch);
  // Moves the mean and variance towards those of the observed batches, which are this `share` of
  // all that has been seen. The caller commits the parameters.
  void UpdateStatistics(double share, const Peers& peers);
  // Raises the variance of each element that is clamped in this batch, towards the least at which
  // it would not be. The caller commits the parameters.
  void Widen(const BatchView& batch, const Peers& peers);

 private:
  at::Tensor Sample(const BatchView& batch) const;

  const ObservationSpec& spec_;
  const TorsoPlan& torso_;
  Compute compute_;
  Parameters& parameters_;
  at::Tensor mean_;
  at::Tensor scale_;
  int64_t scale_version_ = -1;
  int observed_ = 0;  // How many batches `observed_mean_` and `observed_variance_` cover.
  at::Tensor observed_mean_;
  at::Tensor observed_variance_;
};

}  // namespace springbok
