// Records what each layer of the learner's torsos puts out for a batch.
#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <span>
#include <string>

#include "common/batch.h"
#include "model/compute.h"
#include "model/plan.h"

namespace springbok {

// The output of each convolution and dense layer, after its skip connection and its ReLU, by the
// layer's name, such as "torso.image.conv0". Each is [T + 1][B][outputs], channels-last, in
// float64.
using LayerOutputs = std::map<std::string, at::Tensor>;

struct TorsoActivations {
  bool bfloat16 = false;
  bool bfloat16_core = false;  // The operands of the core's products are rounded too.
  LayerOutputs steps;
  LayerOutputs finals;  // Of the last observation, at each step that truncated an episode.
};

// Runs the torsos' own code, cut off after each layer in turn. The rows and threads are those of
// an update on this batch, so the numbers round as they do there.
TorsoActivations RecordActivations(const Plan& plan, const Compute& compute,
                                   std::span<const float> weights, const Batch& batch);

}  // namespace springbok
