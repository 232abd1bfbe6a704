#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/batch.h"
#include "kernels/loss.h"
#include "kernels/optimizer.h"
#include "learner/batching/update_schedule.h"
#include "model/compute.h"
#include "model/plan.h"
#include "model/published_weights.h"
#include "store/progress.h"
#include "store/training_state.h"

namespace springbok {

class Group;

struct PpoOptions {
  int epochs = 1;
  int minibatches = 1;  // Of each epoch.
  float clip = 0.2F;
  double max_kl = 0;               // See KlGuard.
  bool renews_advantages = false;  // Before each later epoch, from the values as they are then.
};

struct UpdateOptions {
  int unroll_length = 20;
  int batch_size = 32;
  kernels::LossOptions loss;
  kernels::OptimizerOptions optimizer;
  double popart_rate = 3e-4;  // How far one unroll moves its level's statistics.
  bool normalize_advantages = false;
  std::optional<PpoOptions> ppo;  // Without it, V-trace's policy loss and one optimizer step.

  int64_t batch_steps() const { return int64_t{unroll_length} * batch_size; }
  BatchShape ShapeFor(const Plan& plan, int columns) const {
    return {unroll_length, columns, plan.state_size(), plan.options.levels, loss.trust_region > 0};
  }
  // How many forward and backward passes an update makes over each step, at most.
  int backward_passes() const { return ppo ? ppo->epochs : 1; }
  int forward_passes() const {
    return !ppo ? 1 : ppo->epochs + (ppo->renews_advantages ? ppo->epochs : 1);
  }
};

// Of the forward and the backward pass for one optimizer step.
inline double PassFlops(const Cost& cost, const UpdateOptions& options) {
  return (cost.forward_flops + cost.backward_flops) * options.batch_steps() /
         (options.ppo ? options.ppo->minibatches : 1);
}

// With PPO, the losses and the norm are means over the minibatches that made a step.
struct UpdateResult {
  kernels::LossSums losses;
  float total_loss = 0;
  // The largest gap between the learner's log-probability of an action and the actor's.
  float max_abs_log_rho = 0;
  float grad_norm = 0;  // Before clipping. If it is not finite, the weights did not change.
  UpdateDiagnostics diagnostics;
  // After the update. Null if the gradient was only kept for a later one.
  std::shared_ptr<PublishedWeights> weights;
};

// Learns from batches: forward pass, loss, backward pass, optimizer step; with PPO, those for each
// minibatch of each epoch. On a GPU, Start only queues an update, so the next can be queued while
// it runs. Used by one thread, but see buffers(). Throws std::bad_alloc if the device has too
// little memory.
class Updater {
 public:
  // With `spare_buffers`, batches can be filled while capacity() updates are pending.
  Updater(const Plan& plan, const Compute& compute, const UpdateOptions& options,
          Group* group = nullptr, int spare_buffers = 0);
  ~Updater();

  // Initialize or Restore comes first. These four need all updates finished.
  void Initialize(uint64_t seed);
  void Restore(const TrainingState& state);
  TrainingState Snapshot() const;
  std::shared_ptr<PublishedWeights> Weights();

  // Update n reads the batch buffers()[n % size]. Any thread may fill a buffer that no pending
  // update reads.
  std::vector<Batch*> buffers();
  // The one that the next Start will read.
  Batch& next_batch();

  // How many updates were started and not finished, and how many there may be.
  int pending() const;
  int capacity() const;
  void Start(const UpdateStep& step);
  // Waits for the oldest pending update.
  UpdateResult Finish();

 private:
  struct Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace springbok
