// What an update computes, and the weights and optimizer state that it changes.
#pragma once

#include <functional>
#include <memory>

#include "learner/update/final_observations.h"
#include "learner/update/kl_guard.h"
#include "learner/update/loss.h"
#include "learner/update/optimizer.h"
#include "learner/update/shuffled_batch.h"
#include "learner/update/surrogate.h"
#include "model/graph_cache.h"
#include "model/network.h"
#include "model/staging.h"

namespace springbok {

// What an update reports, in this order. Those that its loss lacks stay 0.
enum Figure {
  kPolicyLoss,
  kBaselineLoss,
  kEntropyLoss,
  kKlSum,
  kClippedRows,
  kGradNorm,
  kOptimizerSteps,
  kMaxAbsLogRho,
  kExplainedVariance,
  kTrustedShare,
  kFigures
};

// What changes from one update to the next, besides the batch.
enum Scalar { kLearningRate, kEntropyScale, kScalars };

// What one update in flight needs.
struct UpdateSlot {
  UpdateSlot(const Plan& plan, const Compute& compute, const UpdateOptions& options, int place)
      : number(place),
        batch(Batch(plan.spec, options.ShapeFor(plan, options.batch_size),
                    StagedBatch::Allocator(compute)),
              compute, /*own_stream=*/true),
        finals(compute),
        scalars(HostTensor(compute, {kScalars}, at::kFloat)),
        figures(HostTensor(compute, {kFigures}, at::kFloat).zero_()),
        done(compute) {}

  int number;
  StagedBatch batch;
  FinalObservations finals;
  at::Tensor scalars;
  at::Tensor figures;
  std::shared_ptr<PublishedWeights> weights;
  Fence done;
};

class DeviceUpdate {
 public:
  DeviceUpdate(const Plan& plan, const Compute& compute, const UpdateOptions& options,
               Group* group);

  // Queues the update of the slot's batch, which leaves its figures in the slot.
  void Learn(UpdateSlot& slot, const UpdateStep& step);
  // Once that is done. Takes the slot's weights.
  UpdateResult ResultIn(UpdateSlot& slot) const;

  // Every write to the weights goes through this, as other threads may be reading them.
  Parameters& WritableParameters();
  // A GPU has updates queued ahead, and PPO writes to the weights all through its long update.
  std::shared_ptr<PublishedWeights> Publish();
  void Restore(const TrainingState& state);
  TrainingState Snapshot();

 private:
  // The parts of an update that a GPU repeats as graphs. They pass results on only in tensors that
  // outlast them.
  enum Phase { kGradients, kOptimizerStep, kEstimates, kNewValues, kFirstEpoch, kLaterEpoch };

  Peers PeersOf(const UpdateStep& step) const;
  const float* learning_rate() const;
  // Sets the figures from `first` on.
  void Report(Figure first, const at::Tensor& values) const;
  // Queues a phase of the update that is being started. See GraphCache for what `work` may do.
  void RunPhase(const UpdateSlot& slot, Phase phase, bool repeatable,
                const std::function<void()>& work);
  void LearnOnce(const UpdateSlot& slot, const BatchView& batch, const UpdateStep& step);
  void FindGradients(const UpdateSlot& slot, const BatchView& batch, const Peers& peers);
  void RunLoss(kernels::LossPass pass, const UpdateSlot& slot, const BatchView& batch,
               const Network::Outputs& outputs);
  void KeepGradients();
  // Over this learner's batches, then over the learners. The optimizer clips the sum.
  void SumGradients();
  // The statistics change with the weights, so that actors always get a pair that belongs together.
  void UpdateInputStatistics(const UpdateStep& step, const BatchView& batch);
  void UpdateValueStatistics(const Peers& peers, const at::Tensor& guard);
  void CommitWeights(const UpdateStep& step);
  UpdateDiagnostics DiagnosticsIn(const float* figures) const;

  // PPO, in ppo_epochs.cc.

  // The statistics change first, so that the policy which is published is the one that was trained.
  void LearnInEpochs(const UpdateSlot& slot, const BatchView& batch, const UpdateStep& step,
                     const PpoOptions& ppo);
  void BeginEpochs(const UpdateSlot& slot, const BatchView& batch, const Peers& peers);
  // Finds the whole batch's targets and advantages, and returns its values.
  at::Tensor Estimate(kernels::LossPass pass, const UpdateSlot& slot, const BatchView& batch,
                      const Peers& peers);
  // Returns false if the guard has ended it. A batch's first step is always taken: its divergence
  // is only rounding.
  bool RunEpoch(const Epoch& epoch, bool first, const BatchView& batch, const Peers& peers);

  Compute compute_;
  UpdateOptions options_;
  Peers peers_;
  at::Tensor kept_;     // The sum of the gradients since the last optimizer step.
  at::Tensor scalars_;  // These two are the device's side of a slot's.
  at::Tensor figures_;
  Network network_;
  Loss loss_;
  Surrogate surrogate_;
  Optimizer optimizer_;
  KlGuard guard_;
  EpochOrder order_;
  GraphCache graphs_;
  std::shared_ptr<PublishedWeights> published_;  // The present weights, once asked for.
};

}  // namespace springbok
