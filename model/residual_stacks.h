#pragma once

#include <vector>

#include "kernels/residual.h"
#include "model/parameters.h"

namespace springbok {

// Runs a torso's first layers, as far as they are those of residual stacks, with our own kernels.
// Tensors are [rows, height, width, channels] in bfloat16. The plan and the parameters must outlive
// this.
class ResidualStacks {
 public:
  ResidualStacks(const TorsoPlan& plan, const Compute& compute, Parameters& parameters);

  // How many layers those are. None in float32, or if the back end lacks the kernels.
  int layers() const { return layers_; }

  // Forward and Backward follow the same rules as Torso's. Backward needs whole stacks.
  at::Tensor Forward(const at::Tensor& input, bool training);
  void Backward(const at::Tensor& d_output);

 private:
  // What a forward pass computed. Layer i read tensors[i]. A ReLU of its own is left to the
  // convolution after it, so its output is its input.
  struct Trace {
    std::vector<at::Tensor> tensors;
    std::vector<at::Tensor> choices;  // Of each layer that pools.
  };

  int CountLayers() const;
  bool FollowsRelu(int index) const;
  kernels::Conv3x3Input InputOf(int index, const Trace& trace, int64_t rows) const;
  at::Tensor Empty(int64_t rows, const Extent& extent) const;
  void StoreGradients(int index, const Trace& trace, const at::Tensor& d_out);

  const TorsoPlan& plan_;
  Compute compute_;
  Parameters& parameters_;
  int layers_;
  Trace trace_;  // Of the last training pass.
};

}  // namespace springbok
