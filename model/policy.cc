#include "model/policy.h"

#include <algorithm>
#include <utility>

#include "model/network.h"

namespace springbok {
namespace {

// For a small network, LibTorch's copy would cost several percent of a step.
void CopyOut(const at::Tensor& floats, std::span<float> out) {
  std::copy_n(floats.contiguous().const_data_ptr<float>(), floats.numel(), out.data());
}

}  // namespace

LocalPolicy::LocalPolicy(Plan plan, const Compute& compute)
    : network_(std::make_unique<Network>(std::move(plan), compute)) {}

LocalPolicy::~LocalPolicy() = default;

absl::Status LocalPolicy::Load(std::string_view weights, bool bfloat16_matrices) {
  return network_->parameters().Unpack(weights, bfloat16_matrices);
}

absl::Status LocalPolicy::Load(std::span<const float> weights) {
  return Load({reinterpret_cast<const char*>(weights.data()), weights.size_bytes()},
              /*bfloat16_matrices=*/false);
}

absl::Status LocalPolicy::Evaluate(const Batch& batch, int t, Columns columns,
                                   std::span<float> state, std::span<float> logits) {
  if (network_->parameters().version() == 0) return Failure("the policy has no weights yet");
  const c10::InferenceMode inference;
  batch.ViewStep(t, columns, step_);
  step_.state = state.data();
  const Network::Outputs outputs = network_->Act(step_);
  CopyOut(outputs.logits, logits);
  if (!state.empty()) CopyOut(outputs.State(), state);
  return absl::OkStatus();
}

std::vector<float> LocalPolicy::Values(const Batch& batch, int t, Columns columns,
                                       std::span<float> state) {
  const c10::InferenceMode inference;
  batch.ViewStep(t, columns, step_);
  step_.state = state.data();
  return ToVector(network_->Forward(step_, /*training=*/false).values);
}

}  // namespace springbok
