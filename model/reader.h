#pragma once

#include "common/batch.h"
#include "model/lstm.h"

namespace springbok {

// Turns a row's tokens into features: the state of a small LSTM after the last of them, or 0 if
// there are none. With `pool_tokens` each unit's largest output is added, so that a long text's
// beginning need not be remembered to be seen.
class Reader {
 public:
  Reader(const Plan& plan, const ReaderPlan& reader, const Compute& compute,
         Parameters& parameters);

  // Forward and Backward follow the same rules as Torso's.
  at::Tensor Forward(const BatchView& batch, bool training);
  void Backward(const at::Tensor& d_features);

 private:
  at::Tensor Distinct(const at::Tensor& tokens, at::Tensor& places) const;
  kernels::Lookups LookupsOf(const at::Tensor& ids) const;

  const ObservationSpec& spec_;
  const ReaderPlan& plan_;
  bool pools_;
  Compute compute_;
  Parameters& parameters_;
  Lstm lstm_;
  at::Tensor lengths_;  // 1, 2, ... as [most tokens, 1].
  // Kept from the last training pass, for Backward.
  at::Tensor places_;  // Each row's index among the distinct texts; undefined on a device.
  at::Tensor ids_;     // [tokens, texts]
  at::Tensor shares_;  // [tokens, texts, 1 or units]: how often each output is in the features.
  Lstm::Trace trace_;
};

}  // namespace springbok
