// All of an LSTM step but its matrix products, with the reset between episodes.
#pragma once

#include "common/step.h"

namespace springbok::kernels {

// Gates are [rows][4][units], in PyTorch's order: input, forget, candidate, output. All other
// arrays are [rows][units]. "Carried" state is what the next step is fed: this step's, or 0 where
// `outcomes` says that the episode ended in between.
struct LstmForwardArgs {
  int rows = 0;
  int units = 0;
  const Outcome* outcomes = nullptr;  // [rows]; null if no episode ends.
  const float* cell_in = nullptr;
  float* gates = nullptr;  // Activated in place.
  float* cell = nullptr;
  float* hidden = nullptr;
  float* carried_cell = nullptr;
  float* carried_hidden = nullptr;
};

struct LstmBackwardArgs {
  int rows = 0;
  int units = 0;
  const Outcome* outcomes = nullptr;  // As in the forward step.
  const float* cell_in = nullptr;
  const float* cell = nullptr;
  const float* d_hidden = nullptr;  // From the layers above.
  const float* d_carried_hidden = nullptr;
  float* d_cell = nullptr;  // In: the carried cell's gradient. Out: `cell_in`'s gradient.
  float* gates = nullptr;   // In: activated. Out: the gradient before activation.
};

}  // namespace springbok::kernels
