#pragma once

#include <vector>

#include "model/encoder.h"

namespace springbok {

// Turns the policy layer's outputs into logits, for a spec with heads that point at entities or at
// the grid that they stand on. docs/algorithm.md has the formulas.
class Pointers {
 public:
  struct Gradients {
    at::Tensor outputs;
    std::vector<at::Tensor> keys;  // For each encoder.
  };

  Pointers(const Plan& plan, const Compute& compute, Parameters& parameters)
      : plan_(plan), compute_(compute), tape_(parameters) {}

  // `tables` has an entry for each of the plan's encoders.
  at::Tensor Forward(const at::Tensor& outputs, std::vector<Entities> tables, bool training);
  // The results have as many rows as `d_logits`.
  Gradients Backward(const at::Tensor& d_logits);

 private:
  at::Tensor GridLogits(const at::Tensor& outputs, const Entities& table, int side) const;

  const Plan& plan_;
  Compute compute_;
  Tape tape_;
  at::Tensor logits_;  // The output of the last training pass.
};

}  // namespace springbok
