#pragma once

#include "common/batch.h"
#include "model/parameters.h"
#include "model/peers.h"

namespace springbok {

// From features to values. With PopArt (Hessel et al. 2018, arXiv:1809.04474) each level
// has a linear output of its own, in units of that level's standard deviation around its mean.
class ValueHead {
 public:
  ValueHead(const Plan& plan, const Compute& compute, Parameters& parameters);

  // Returns the values, [rows], in the units of the rewards.
  at::Tensor Forward(const at::Tensor& features, const BatchView& batch) const;
  // The same from the linear outputs, [rows, outputs], which it overwrites.
  at::Tensor ValuesOf(const at::Tensor& outputs, const BatchView& batch) const;
  // The standard deviation for each column. Undefined without PopArt.
  at::Tensor Scales(const BatchView& batch) const;
  // The gradient of all linear outputs, from that of each row's own, before PopArt's scaling.
  at::Tensor OutputGradients(const BatchView& batch, const at::Tensor& d_values) const;

  // Keeps what the next UpdateStatistics needs of these `targets`, [T * B].
  void Observe(const BatchView& batch, const at::Tensor& targets);
  // Moves each level's statistics towards those of its targets, by `rate` for each of its unrolls,
  // and rescales the weights so that the predicted values stay the same. Does nothing unless
  // `guard` is finite. The caller commits the parameters.
  void UpdateStatistics(double rate, const at::Tensor& guard, const Peers& peers);

 private:
  bool popart() const { return plan_.options.popart; }
  // [B, levels]. The row of a level that the model does not have is 0.
  at::Tensor OneHot(const BatchView& batch) const;
  at::Tensor Deviations() const;

  const Plan& plan_;
  Compute compute_;
  Parameters& parameters_;
  at::Tensor levels_;
  at::Tensor observed_;  // For each level: unrolls, and the sums of their first two moments.
};

}  // namespace springbok
