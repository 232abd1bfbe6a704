#pragma once

#include <memory>
#include <utility>

#include "common/step.h"
#include "model/products.h"

namespace springbok {

// Matrix products around our fused cell.
class Lstm {
 public:
  // What a forward pass computed and Backward needs. Tensors are [steps * columns, ...], step by
  // step.
  struct Trace {
    int columns = 0;
    const Outcome* outcomes = nullptr;
    at::Tensor input;  // As an operand of the products.
    at::Tensor gates;
    at::Tensor hidden;
    at::Tensor cell;
    // What each step was fed: 0 at an episode's start.
    at::Tensor hidden_in;
    at::Tensor cell_in;
    at::Tensor hidden_operand;  // `hidden_in` as an operand.
  };

  Lstm(const LstmPlan& plan, const Compute& compute, Parameters& parameters,
       std::unique_ptr<Products> products)
      : plan_(plan), compute_(compute), parameters_(parameters), products_(std::move(products)) {}

  // `state` and `outcomes` are laid out as in a batch. A null `state` is all 0, and null `outcomes`
  // mean that no episode ends.
  Trace Forward(const at::Tensor& input, int columns, const float* state,
                const Outcome* outcomes) const;
  // Takes the gradient of the hidden states of the first steps, and returns the gradient of those
  // steps' inputs. With `outcomes`, `d_hidden` must not cover the last step. Overwrites the
  // gradients of the LSTM's parameters, and the trace's gates.
  at::Tensor Backward(const Trace& trace, const at::Tensor& d_hidden);

 private:
  const LstmPlan& plan_;
  Compute compute_;
  Parameters& parameters_;
  std::unique_ptr<Products> products_;
};

}  // namespace springbok
