#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/plan.h"
#include "store/safetensors.h"
#include "tests/support/activations.h"
#include "tests/support/pipeline.h"

namespace springbok {

struct ReferenceUnroll {
  std::span<const Move> moves;  // T + 1: of the last, only what was seen before it is used.
  std::vector<float> state;
  std::vector<float> behaviour_log_probs;
  int level = 0;
  std::set<size_t> untrusted_steps;
};

// For the second rollout of a pipeline, after its third has been played.
std::vector<ReferenceUnroll> SecondUnrolls(const Pipeline& pipeline,
                                           const wire::ActorMessage::Rollout& rollout);
// The learner's weights and optimizer state, as a checkpoint names them.
std::map<std::string, StoredTensor> TensorsOf(Pipeline& pipeline);

struct ReferenceResult {
  double loss = 0;
  std::map<std::string, at::Tensor> gradients;
  // By layer: how far the learner's output is from the reference's for the same input, as a share
  // of its norm, in the worst row.
  std::map<std::string, double> activation_errors;
  std::vector<std::vector<double>> targets;  // Of each unroll.
};

// The agent and its loss, written out again one step at a time, and differentiated by
// autograd in float64. It takes the weights by their names in a checkpoint, and shares no code with
// the learner. Rewards are clipped to 1, and all ratios capped at 1.
//
// Rounding decides whether a ReLU near 0 is on, and which of two close values is the maximum.
// Either choice is right, but their gradients differ by whole terms. So, given the `learner`'s
// activations, each torso layer checks the learner's output against its own and then goes on from
// the learner's. Both then differentiate the same linear piece of the network.
ReferenceResult ReferenceGradients(const std::map<std::string, StoredTensor>& tensors,
                                   const ModelOptions& model, const UpdateOptions& update,
                                   std::span<const ReferenceUnroll> unrolls,
                                   const TorsoActivations& learner = {});

}  // namespace springbok
