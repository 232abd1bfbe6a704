#pragma once

#include "common/batch.h"
#include "model/lstm.h"

namespace springbok {

// Turns a row's tokens into features: the state of a small LSTM after the last of them, or 0 if
// there are none.
class Reader {
 public:
  Reader(const Plan& plan, const ReaderPlan& reader, const Compute& compute,
         Parameters& parameters);

  // These two are as in Torso.
  at::Tensor Forward(const BatchView& batch, bool training);
  void Backward(const at::Tensor& d_features);

 private:
  kernels::Lookups LookupsOf(const at::Tensor& ids) const;

  const ObservationSpec& spec_;
  const ReaderPlan& plan_;
  Compute compute_;
  Parameters& parameters_;
  Lstm lstm_;
  at::Tensor lengths_;  // 1, 2, ... as [most tokens, 1].
  // Of the last training pass, as [tokens, rows].
  at::Tensor ids_;
  at::Tensor is_last_;
  Lstm::Trace trace_;
};

}  // namespace springbok
