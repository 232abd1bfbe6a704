#pragma once

#include <vector>

#include "model/parameters.h"

namespace springbok {

// Lets autograd differentiate a part of the network, and puts the results in the flat gradients.
class Tape {
 public:
  explicit Tape(Parameters& parameters) : parameters_(parameters) {}

  // Starts a pass. Only a training pass is recorded, and it replaces the one before.
  void Begin(bool training);
  // A parameter, for use in this pass.
  at::Tensor Use(int index, at::ScalarType type = at::kFloat);
  // Like Use, but points a leaf tensor that the caller already has at the parameter's values.
  void UseThrough(const at::Tensor& leaf, int index);
  // A tensor whose gradient Backward returns.
  at::Tensor Watch(const at::Tensor& input);

  // Each gradient may have fewer rows than its output: the later ones have none. Overwrites the
  // gradients of the parameters that were used, and returns those of the watched tensors.
  std::vector<at::Tensor> Backward(std::vector<at::Tensor> outputs,
                                   const std::vector<at::Tensor>& d_outputs);

 private:
  static constexpr int kWatched = -1;

  at::Tensor Record(const at::Tensor& tensor, int index);

  Parameters& parameters_;
  bool training_ = false;
  std::vector<at::Tensor> leaves_;
  std::vector<int> indices_;
};

}  // namespace springbok
