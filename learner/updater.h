#pragma once

#include <memory>
#include <string>

#include "common/batch.h"
#include "kernels/loss.h"
#include "kernels/optimizer.h"
#include "learner/training_state.h"
#include "model/compute.h"
#include "model/plan.h"

namespace springbok {

class Group;

// Between two shared updates, learners either add their gradients up, or each follows its own.
enum class SyncMode { kGlobal, kLocal };

struct UpdateOptions {
  int unroll_length = 20;
  int batch_size = 32;
  kernels::LossOptions loss;
  kernels::OptimizerOptions optimizer;
  double popart_rate = 3e-4;  // How far one unroll moves its task's statistics.
  int sync_every = 1;         // Batches.
  SyncMode sync_mode = SyncMode::kGlobal;
  bool widen_input = false;  // Once the input's statistics are no longer gathered.
};

struct UpdateResult {
  kernels::LossSums losses;
  // The largest gap between the learner's log-probability of an action and the actor's.
  float max_abs_log_rho = 0;
  float grad_norm = 0;  // Before clipping. If it is not finite, the weights did not change.
  // After the update, in their published form. Null if the gradient was only added to a sum.
  std::shared_ptr<const std::string> weights;
};

// Learns from batches: forward pass, loss, backward pass, optimizer step. On a GPU, Start only
// queues an update, and the next batch can be filled and copied while it runs. Used by one thread.
// Throws std::bad_alloc if the device has too little memory.
class Updater {
 public:
  Updater(const Plan& plan, const Compute& compute, const UpdateOptions& options,
          Group* group = nullptr);
  ~Updater();

  // One of these two comes first. These four need all updates finished.
  void Initialize(uint64_t seed);
  void Restore(const TrainingState& state);
  TrainingState Snapshot() const;
  std::shared_ptr<const std::string> PackWeights() const;

  // Updates that were started and not finished, and how many there can be. At that many, Finish
  // must come before the next two calls.
  int pending() const;
  int capacity() const;
  // Whether the next Start is one that all learners of the group must make together.
  bool next_is_shared() const;
  // The batch that Start will use.
  Batch& next_batch();
  // `statistics_share` is how far the next optimizer step moves the input's statistics; 0 leaves
  // them.
  void Start(float learning_rate, double statistics_share);
  // Waits for the oldest pending update.
  UpdateResult Finish();

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace springbok
