#pragma once

#include "common/batch.h"
#include "model/parameters.h"

namespace springbok {

// The recurrent core: LibTorch's matrix products around our fused cell.
class Lstm {
 public:
  // All of a forward pass. Tensors are [rows, ...], with rows as in the batch.
  struct Trace {
    at::Tensor input;
    at::Tensor gates;
    at::Tensor hidden;
    at::Tensor cell;
    // What each step was fed: 0 at an episode's start.
    at::Tensor hidden_in;
    at::Tensor cell_in;
  };

  Lstm(const Plan& plan, const Compute& compute, Parameters& parameters)
      : plan_(plan), compute_(compute), parameters_(parameters) {}

  Trace Forward(const at::Tensor& input, const BatchView& batch) const;
  // Takes the gradient of the first T steps' hidden states, overwrites the LSTM's own gradients,
  // and returns that of those steps' inputs. Uses up the trace.
  at::Tensor Backward(const Trace& trace, const BatchView& batch, const at::Tensor& d_hidden);

 private:
  const Plan& plan_;
  Compute compute_;
  Parameters& parameters_;
};

}  // namespace springbok
