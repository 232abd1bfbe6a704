#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernels/loss.h"
#include "model/plan.h"
#include "store/safetensors.h"
#include "tests/support/scripted_environment.h"

namespace springbok {

struct ReferenceUnroll {
  std::span<const Move> moves;  // T + 1: of the last, only what was seen before it is used.
  std::vector<float> state;
  std::vector<float> behaviour_log_probs;
  int task = 0;
};

struct ReferenceResult {
  double loss = 0;
  std::map<std::string, std::vector<double>> gradients;
  std::vector<std::vector<double>> targets;  // Of each unroll.
};

// The agent and IMPALA's loss, written out again one step at a time, and differentiated by
// autograd in float64. It takes the weights by their names in a checkpoint, and shares no code with
// the learner. Rewards are clipped to 1, and all ratios capped at 1.
ReferenceResult ReferenceGradients(const std::map<std::string, StoredTensor>& tensors,
                                   const ModelOptions& model, const kernels::LossOptions& loss,
                                   std::span<const ReferenceUnroll> unrolls);

}  // namespace springbok
