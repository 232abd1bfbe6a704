#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/plan.h"
#include "model/tensors.h"

namespace springbok {

// A network's weights and gradients, each in one flat buffer on its device, laid out by the plan.
// The buffers never move. The plan must outlive this.
class Parameters {
 public:
  Parameters(const Plan& plan, const Compute& compute);

  // The same weights for the same seed.
  void Initialize(uint64_t seed);

  // All weights in float32. Call Commit after changing them.
  const at::Tensor& master() const { return master_; }
  // Rounds the master's matrices to the compute precision, and counts a new version.
  void Commit();
  // Changes whenever the weights do.
  int64_t version() const { return version_; }

  // One parameter as the network uses it: a torso's matrix is in the compute precision.
  const at::Tensor& Weight(int index) const { return weights_[index]; }
  // All gradients. They are allocated at first use, so that an actor has none.
  const at::Tensor& gradients();
  const at::Tensor& Gradient(int index);
  // Overwrites the gradients of y = x W' + b.
  void StoreLinearGradients(const Linear& linear, const at::Tensor& x, const at::Tensor& d_y);

  // The published form is the matrices in the compute precision, then the rest in float32. The
  // network would round the matrices anyway, so nothing is lost.
  using Published = std::array<at::Tensor, 2>;
  // Views of the live weights.
  Published published() const { return {matrices_, master_.slice(0, plan_.matrices_size)}; }
  // These two take either precision, and leave the master's matrices stale. Unpack takes the two
  // tensors' bytes, one after the other.
  void Load(const Published& weights);
  absl::Status Unpack(std::string_view bytes, bool bfloat16_matrices);

 private:
  at::Tensor View(const at::Tensor& flat, int index) const;
  void InitializeDeviations();

  const Plan& plan_;
  Compute compute_;
  at::Tensor master_;
  at::Tensor matrices_;  // In float32, a view of the master.
  at::Tensor gradients_;
  std::vector<at::Tensor> weights_;
  std::vector<at::Tensor> gradient_views_;
  int64_t version_ = 0;
};

}  // namespace springbok
