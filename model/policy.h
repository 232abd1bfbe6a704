// The network as an actor sees it, without LibTorch's headers.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "common/batch.h"
#include "model/compute.h"
#include "model/plan.h"

namespace springbok {

class Policy {
 public:
  virtual ~Policy() = default;

  // Writes the logits, [columns][logits], for observation t of a batch in host memory, and advances
  // `state`, [columns][state size].
  virtual absl::Status Evaluate(const Batch& batch, int t, Columns columns, std::span<float> state,
                                std::span<float> logits) = 0;
};

class Network;

// Runs the network in this process.
class LocalPolicy final : public Policy {
 public:
  LocalPolicy(Plan plan, const Compute& compute);
  ~LocalPolicy() override;

  // Takes weights in their published form. Must come before the first Evaluate.
  absl::Status Load(std::string_view weights, bool bfloat16_matrices);
  // Takes float32 weights, as a checkpoint has them.
  absl::Status Load(std::span<const float> weights);
  absl::Status Evaluate(const Batch& batch, int t, Columns columns, std::span<float> state,
                        std::span<float> logits) override;
  // The values for the same arguments. Leaves `state` as it is.
  std::vector<float> Values(const Batch& batch, int t, Columns columns, std::span<float> state);

 private:
  std::unique_ptr<Network> network_;
  BatchView step_;
};

}  // namespace springbok
