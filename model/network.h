#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/batch.h"
#include "model/fused_network.h"
#include "model/input.h"
#include "model/lstm.h"
#include "model/parameters.h"
#include "model/pointers.h"
#include "model/reader.h"
#include "model/torso.h"
#include "model/value_head.h"

namespace springbok {

// The agent: the same code acts and learns. Batches and tensors are on the network's device.
// Used by one thread, which calls UseThreads before making it.
class Network {
 public:
  // Float32, with a row for each observation of the batch.
  struct Outputs {
    at::Tensor logits;  // [rows, logits]; kMaskedLogit where a mask forbids the choice.
    at::Tensor values;  // [rows]
    // [rows, units]: the two halves of the state after that observation. Undefined without an LSTM.
    at::Tensor hidden;
    at::Tensor cell;

    // [rows, state size]
    at::Tensor State() const;
  };

  // The weights are undefined until they are initialised or loaded.
  Network(Plan plan, const Compute& compute);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  const Plan& plan() const { return plan_; }
  Parameters& parameters() { return parameters_; }
  ValueHead& value_head() { return value_head_; }

  // With `training`, the batch must stay as it is until Backward. Other passes may come between.
  Outputs Forward(const BatchView& batch, bool training);
  // Leaves the values undefined, and skips what only they need.
  Outputs Act(const BatchView& batch);
  // Takes the gradients of the last training pass's first rows, [rows, logits] and [rows], and
  // overwrites every parameter's gradient.
  void Backward(const at::Tensor& d_logits, const at::Tensor& d_values);

  // These three call Observe, UpdateStatistics and Widen on each torso's Input.
  void ObserveInput(const BatchView& batch);
  void UpdateInputStatistics(double share, const Peers& peers);
  void WidenInput(const BatchView& batch, const Peers& peers);

 private:
  Outputs ForwardFused(const BatchView& batch, bool training, bool with_values);
  // Sets `core` to the core's output.
  Outputs ForwardPolicy(const BatchView& batch, bool training, at::Tensor& core);
  at::Tensor ValueInput(const BatchView& batch, const at::Tensor& core, bool training);
  void BackwardInLayers(const at::Tensor& d_logits, const at::Tensor& d_values);
  // Adds the value's share to `d_core`.
  void BackwardValue(const at::Tensor& d_values, const at::Tensor& d_core);
  void AppendLastStep(const BatchView& batch, std::vector<at::Tensor>& parts) const;
  void ApplyMasks(const BatchView& batch, const at::Tensor& logits) const;

  Plan plan_;
  Compute compute_;
  Parameters parameters_;
  std::vector<Input> inputs_;
  std::optional<FusedNetwork> fused_;  // If it suits the plan. There are then no torsos.
  std::vector<std::unique_ptr<Torso>> torsos_;
  std::vector<std::unique_ptr<Torso>> value_torsos_;
  std::vector<Reader> readers_;
  std::vector<Encoder> encoders_;
  Lstm lstm_;
  Pointers pointers_;
  ValueHead value_head_;
  // For each logit: its head, and its number within that head.
  at::Tensor logit_heads_;
  at::Tensor logit_choices_;
  // Kept from the last training pass, for Backward.
  BatchView batch_;
  Lstm::Trace trace_;
  at::Tensor core_output_;
  at::Tensor value_input_;
};

}  // namespace springbok
