#pragma once

#include "common/batch.h"
#include "model/tape.h"

namespace springbok {

// An entity table as the pointer heads see it. Empty rows at the table's end may be left out.
struct Entities {
  at::Tensor keys;       // [rows, entities, kEntityUnits]; 0 for an empty row.
  at::Tensor positions;  // [rows, entities, 2]
};

// Passes each entity through the same layers, and pools them into features.
class Encoder {
 public:
  struct Outputs {
    at::Tensor features;
    Entities entities;
  };

  Encoder(const Plan& plan, const EncoderPlan& encoder, const Compute& compute,
          Parameters& parameters);

  // Forward and Backward follow the same rules as Torso's.
  Outputs Forward(const BatchView& batch, bool training);
  void Backward(const at::Tensor& d_features, const at::Tensor& d_keys);

 private:
  at::Tensor TableOf(const BatchView& batch) const;
  at::Tensor Dense(const at::Tensor& in, const Linear& layer);
  kernels::Lookups LookupsOf(const at::Tensor& types) const;

  const ObservationSpec& spec_;
  const EncoderPlan& plan_;
  Compute compute_;
  Parameters& parameters_;
  Tape tape_;

  // Kept from the last training pass, for Backward.
  at::Tensor types_;
  std::vector<at::Tensor> outputs_;
};

}  // namespace springbok
