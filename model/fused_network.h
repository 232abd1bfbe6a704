#pragma once

#include <memory>
#include <vector>

#include "common/batch.h"
#include "kernels/mlp.h"
#include "model/parallel.h"
#include "model/parameters.h"

namespace springbok {

// Runs the whole of a small dense network in kernels::Mlp, from its input to both heads' linear
// outputs. The plan and the parameters must outlive it.
class FusedNetwork {
 public:
  // On the CPU, for one mlp torso whose weights fit the cache, with no core.
  static bool Suits(const Plan& plan, const Compute& compute);

  FusedNetwork(const Plan& plan, const Compute& compute, Parameters& parameters);

  // `values` may be null. `training` is as for Network.
  void Forward(const kernels::InputArgs& input, const BatchView& batch, bool training,
               float* logits, float* values);
  // Overwrites every parameter's gradient.
  void Backward(int64_t rows, const float* d_logits, const float* d_values);

 private:
  // A torso and the heads that read it.
  struct Branch {
    kernels::MlpShape shape;
    std::vector<Layer> layers;  // The heads come last.
  };
  // For one part of the rows, with its own copy of each branch. So no sum depends on which thread
  // takes that part.
  struct Worker {
    std::vector<std::unique_ptr<kernels::Mlp>> mlps;
    int64_t version = -1;
    std::vector<std::byte> input;
    std::vector<float> last_steps;
  };

  void AddBranch(const TorsoPlan& torso, const std::vector<Linear>& heads);
  int64_t RowsOfEachWorker(int64_t rows) const;
  void Refresh(Worker& worker) const;
  void ReadLastSteps(const BatchView& batch, int64_t first, int64_t count, Worker& worker) const;

  const Plan& plan_;
  Compute compute_;
  Parameters& parameters_;
  int extras_;
  int64_t logits_;  // Of a row.
  int64_t values_;
  std::vector<Branch> branches_;
  std::vector<Worker> workers_;
  Helpers helpers_;
  int64_t training_share_ = 0;  // Each worker's rows in the last training pass.
};

}  // namespace springbok
