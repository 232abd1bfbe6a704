#pragma once

#include "common/step.h"
#include "model/parameters.h"

namespace springbok {

// LibTorch's matrix products around our fused cell.
class Lstm {
 public:
  // All of a forward pass. Tensors are [steps * columns, ...], step by step.
  struct Trace {
    int columns = 0;
    const Outcome* outcomes = nullptr;
    at::Tensor input;
    at::Tensor gates;
    at::Tensor hidden;
    at::Tensor cell;
    // What each step was fed: 0 at an episode's start.
    at::Tensor hidden_in;
    at::Tensor cell_in;
  };

  Lstm(const LstmPlan& plan, const Compute& compute, Parameters& parameters)
      : plan_(plan), compute_(compute), parameters_(parameters) {}

  // `state` and `outcomes` are as in a batch. Null is a state of 0, and no episode that ends.
  Trace Forward(const at::Tensor& input, int columns, const float* state,
                const Outcome* outcomes) const;
  // Takes the gradient of the first steps' hidden states, overwrites the LSTM's own gradients, and
  // returns that of those steps' inputs. With `outcomes`, the last step is not among them. Uses up
  // the trace.
  at::Tensor Backward(const Trace& trace, const at::Tensor& d_hidden);

 private:
  const LstmPlan& plan_;
  Compute compute_;
  Parameters& parameters_;
};

}  // namespace springbok
