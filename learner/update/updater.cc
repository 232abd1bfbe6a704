#include "learner/update/updater.h"

#include <ATen/ops/zeros.h>

#include <deque>
#include <new>
#include <optional>
#include <utility>

#include "learner/sync/group.h"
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

// The parts of an update that a GPU repeats as graphs. They pass results on only in tensors that
// outlast them.
enum Phase { kGradients, kOptimizerStep, kEstimates, kNewValues, kFirstEpoch, kLaterEpoch };

// OpenMP's threads wait for one another after each operation, and so for any actor that has one of
// their cores. Below this many operations a pass, that costs more than they save. The network then
// shares out only its convolutions, or if it is fused all but the loss.
constexpr double kLeastOpenMpFlops = 2e9;

int OpenMpThreadsFor(const Plan& plan, const Compute& compute, const UpdateOptions& options) {
  const bool small = PassFlops(CostOf(plan), options) < kLeastOpenMpFlops;
  return small || FusedNetwork::Suits(plan, compute) ? 1 : AllowedThreads();
}

// What one update in flight needs.
struct UpdateSlot {
  UpdateSlot(const Plan& plan, const Compute& compute, const UpdateOptions& options)
      : batch(Batch(plan.spec, options.ShapeFor(plan, options.batch_size),
                    StagedBatch::Allocator(compute)),
              compute, /*own_stream=*/true),
        finals(compute),
        scalars(HostTensor(compute, {kScalars}, at::kFloat)),
        figures(HostTensor(compute, {kFigures}, at::kFloat).zero_()),
        done(compute) {}

  StagedBatch batch;
  FinalObservations finals;
  at::Tensor scalars;
  at::Tensor figures;
  std::shared_ptr<PublishedWeights> weights;
  Fence done;
};

class Updater::Implementation {
 public:
  Implementation(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                 Group* group, int spare_buffers)
      : compute_(compute),
        options_(options),
        openmp_threads_(OpenMpThreadsFor(plan, compute, options)),
        scalars_(at::zeros({kScalars}, Floats(compute))),
        figures_(at::zeros({kFigures}, Floats(compute))),
        network_(plan, compute),
        loss_(plan, compute, options, scalars_.data_ptr<float>() + kEntropyScale),
        surrogate_(loss_, compute, options),
        optimizer_(plan.trained_size, compute, options.optimizer),
        guard_(compute, options.ppo.value_or(PpoOptions()).max_kl),
        order_(compute),
        graphs_(plan, compute) {
    if (group != nullptr)
      peers_ = {group->size(), [group](const at::Tensor& own) { group->Sum(own); }};
    for (int i = 0; i < capacity() + spare_buffers; ++i)
      slots_.emplace_back(plan, compute, options);
  }

  void Start(const UpdateStep& step) {
    const ThreadLimit limit(openmp_threads_);
    UpdateSlot& slot = SlotOf(started_);
    if (step.learns) Learn(slot, step);
    if (step.use != GradientUse::kKeep) slot.weights = Publish();
    slot.done.Mark();
    ++started_;
  }

  UpdateResult Finish() {
    UpdateSlot& slot = SlotOf(finished_++);
    slot.done.Wait();
    const float* figures = slot.figures.data_ptr<float>();
    const kernels::LossSums losses = {figures[kPolicyLoss], figures[kBaselineLoss],
                                      figures[kEntropyLoss]};
    kernels::LossOptions costs = options_.loss;
    costs.entropy_cost *= slot.scalars.data_ptr<float>()[kEntropyScale];
    return {losses,
            losses.Total(costs),
            figures[kMaxAbsLogRho],
            figures[kGradNorm],
            DiagnosticsIn(figures),
            std::move(slot.weights)};
  }

 private:
  friend Updater;

  int capacity() const { return compute_.device_path ? 2 : 1; }
  UpdateSlot& SlotOf(int64_t update) { return slots_[update % slots_.size()]; }

  // Every write to the weights goes through this, as other threads may be reading them.
  Parameters& WritableParameters() {
    if (published_) std::exchange(published_, nullptr)->Expire();
    return network_.parameters();
  }

  // A GPU has updates queued ahead, and PPO writes to the weights all through its long update.
  std::shared_ptr<PublishedWeights> Publish() {
    if (!published_) {
      published_ = std::make_shared<PublishedWeights>(network_.parameters(), compute_,
                                                      compute_.device_path || options_.ppo);
    }
    return published_;
  }

  Peers PeersOf(const UpdateStep& step) const {
    return step.use == GradientUse::kSumAndStep ? peers_ : Peers();
  }

  const float* learning_rate() const { return scalars_.data_ptr<float>() + kLearningRate; }

  // Sets the figures from `first` on.
  void Report(Figure first, const at::Tensor& values) const {
    figures_.narrow(0, first, values.numel()).copy_(values);
  }

  // Queues a phase of the update that is being started. See GraphCache for what `work` may do.
  void RunPhase(Phase phase, bool repeatable, const std::function<void()>& work) {
    const bool values_finals = phase == kGradients || phase == kEstimates || phase == kNewValues;
    graphs_.Run({phase, static_cast<int>(started_ % slots_.size()),
                 values_finals ? SlotOf(started_).finals.padded_count() : 0},
                repeatable, work);
  }

  void Learn(UpdateSlot& slot, const UpdateStep& step) {
    const BatchView& batch = slot.batch.Upload();
    slot.finals.Upload(slot.batch.host());
    slot.scalars.data_ptr<float>()[kLearningRate] = step.learning_rate;
    slot.scalars.data_ptr<float>()[kEntropyScale] = step.entropy_scale;
    scalars_.copy_(slot.scalars, /*non_blocking=*/true);
    loss_.SetBatch(batch);
    if (step.statistics_share > 0) network_.ObserveInput(batch);
    if (options_.ppo) {
      LearnInEpochs(slot, batch, step, *options_.ppo);
    } else {
      LearnOnce(slot, batch, step);
    }
    if (step.use != GradientUse::kKeep) CommitWeights(step);
    slot.figures.copy_(figures_, /*non_blocking=*/true);
  }

  void LearnOnce(const UpdateSlot& slot, const BatchView& batch, const UpdateStep& step) {
    const Peers peers = PeersOf(step);
    RunPhase(kGradients, peers.count == 1 || !options_.normalize_advantages,
             [&] { FindGradients(slot, batch, peers); });
    const bool keeps = step.use == GradientUse::kKeep;
    RunPhase(kOptimizerStep, peers.count == 1 && !keeps && !kept_.defined(), [&] {
      if (network_.plan().options.popart) network_.value_head().Observe(batch, loss_.targets());
      if (keeps) return KeepGradients();
      if (step.use == GradientUse::kSumAndStep) SumGradients();
      optimizer_.Step(WritableParameters(), learning_rate());
      Report(kGradNorm, optimizer_.grad_norm());
      UpdateValueStatistics(peers, optimizer_.grad_norm());
    });
    if (!keeps) UpdateInputStatistics(step, batch);
  }

  void FindGradients(const UpdateSlot& slot, const BatchView& batch, const Peers& peers) {
    const Network::Outputs outputs = network_.Forward(batch, /*training=*/true);
    if (options_.normalize_advantages) {
      RunLoss(kernels::LossPass::kEstimates, slot, batch, outputs);
      surrogate_.NormalizeAdvantages(peers);
      const Surrogate::Result result = surrogate_.RunOnWholeBatch(outputs);
      network_.Backward(result.d_logits, result.d_values);
      Report(kPolicyLoss, result.sums);
      Report(kExplainedVariance, loss_.ExplainedVariance(outputs.values));
    } else {
      RunLoss(kernels::LossPass::kGradients, slot, batch, outputs);
      network_.Backward(loss_.d_logits(), loss_.d_values());
      Report(kPolicyLoss, loss_.Sums());
    }
  }

  // The statistics change first, so that the policy which is published is the one that was trained.
  void LearnInEpochs(const UpdateSlot& slot, const BatchView& batch, const UpdateStep& step,
                     const PpoOptions& ppo) {
    const Peers peers = PeersOf(step);
    const bool alone = peers.count == 1;
    UpdateInputStatistics(step, batch);
    WritableParameters().Commit();
    RunPhase(kEstimates, alone, [&] { BeginEpochs(slot, batch, peers); });
    const EpochShape shape = {batch.steps, batch.columns, ppo.minibatches,
                              network_.plan().options.use_lstm};
    Random random(step.shuffle_seed);
    bool goes_on = true;
    for (int number = 0; number < ppo.epochs && goes_on; ++number) {
      if (number > 0 && ppo.renews_advantages) {
        RunPhase(kNewValues, alone,
                 [&] { Estimate(kernels::LossPass::kNewValues, slot, batch, peers); });
      }
      const Epoch epoch = DrawEpoch(shape, random);
      order_.Upload(epoch);
      RunPhase(number == 0 ? kFirstEpoch : kLaterEpoch, alone,
               [&] { goes_on = RunEpoch(epoch, number == 0, batch, peers); });
    }
    Report(kPolicyLoss, guard_.Means());
    Report(kOptimizerSteps, guard_.steps());
  }

  void BeginEpochs(const UpdateSlot& slot, const BatchView& batch, const Peers& peers) {
    const at::Tensor values = Estimate(kernels::LossPass::kEstimates, slot, batch, peers);
    Report(kExplainedVariance, loss_.ExplainedVariance(values));
    guard_.Reset();
    if (!network_.plan().options.popart) return;
    network_.value_head().Observe(batch, loss_.targets());
    UpdateValueStatistics(peers, loss_.targets().sum());
    WritableParameters().Commit();
    loss_.SetValueScales(network_.value_head().Scales(batch));
  }

  // Finds the whole batch's targets and advantages, and returns its values.
  at::Tensor Estimate(kernels::LossPass pass, const UpdateSlot& slot, const BatchView& batch,
                      const Peers& peers) {
    const Network::Outputs outputs = network_.Forward(batch, /*training=*/false);
    RunLoss(pass, slot, batch, outputs);
    if (options_.normalize_advantages) surrogate_.NormalizeAdvantages(peers);
    return outputs.values;
  }

  // Returns false if the guard has ended it. A batch's first step is always taken: its divergence
  // is only rounding.
  bool RunEpoch(const Epoch& epoch, bool first, const BatchView& batch, const Peers& peers) {
    const ShuffledBatch shuffled(network_.plan(), compute_, batch, order_);
    for (const MinibatchPlace& place : epoch.minibatches) {
      const Surrogate::Result result =
          surrogate_.Run(network_.Forward(shuffled.View(place), /*training=*/true),
                         shuffled.Rows(place), place.learnt_rows());
      if (!std::exchange(first, false) && !guard_.Check(result.sums, place.learnt_rows(), peers))
        return false;
      network_.Backward(result.d_logits, result.d_values);
      Parameters& parameters = WritableParameters();
      peers.Sum(parameters.gradients());
      optimizer_.Step(parameters, learning_rate(), guard_.halted());
      parameters.Commit();
      guard_.Count(result.sums, optimizer_.grad_norm());
    }
    return true;
  }

  void RunLoss(kernels::LossPass pass, const UpdateSlot& slot, const BatchView& batch,
               const Network::Outputs& outputs) {
    slot.finals.Value(network_, outputs, loss_.final_values());
    loss_.SetValueScales(network_.value_head().Scales(batch));
    loss_.Run(pass, outputs);
    if (pass == kernels::LossPass::kNewValues) return;
    Report(kMaxAbsLogRho, loss_.MaxAbsLogRho());
    if (loss_.has_trust_region()) Report(kTrustedShare, loss_.Trusted().mean());
  }

  void KeepGradients() {
    const at::Tensor& gradients = network_.parameters().gradients();
    kept_ = kept_.defined() ? kept_.add_(gradients) : gradients.clone();
  }

  // Over this learner's batches, then over the learners. The optimizer clips the sum.
  void SumGradients() {
    const at::Tensor& gradients = network_.parameters().gradients();
    if (kept_.defined()) gradients.add_(std::exchange(kept_, {}));
    peers_.Sum(gradients);
  }

  // The statistics change with the weights, so that actors always get a pair that belongs together.
  void UpdateInputStatistics(const UpdateStep& step, const BatchView& batch) {
    WritableParameters();
    if (step.statistics_share > 0)
      network_.UpdateInputStatistics(step.statistics_share, PeersOf(step));
    if (step.widens_input) network_.WidenInput(batch, PeersOf(step));
  }

  void UpdateValueStatistics(const Peers& peers, const at::Tensor& guard) {
    if (network_.plan().options.popart)
      network_.value_head().UpdateStatistics(options_.popart_rate, guard, peers);
  }

  void CommitWeights(const UpdateStep& step) {
    Parameters& parameters = WritableParameters();
    if (step.use == GradientUse::kStepAndAverage && peers_.count > 1)
      parameters.master().copy_(peers_.Mean(parameters.master().clone()));
    parameters.Commit();
  }

  UpdateDiagnostics DiagnosticsIn(const float* figures) const {
    UpdateDiagnostics diagnostics;
    if (loss_.has_trust_region()) diagnostics.emplace_back("trusted_share", figures[kTrustedShare]);
    if (options_.ppo || options_.normalize_advantages)
      diagnostics.emplace_back("explained_variance", figures[kExplainedVariance]);
    if (!options_.ppo) return diagnostics;
    const auto minibatches = static_cast<float>(options_.ppo->minibatches);
    const float rows = static_cast<float>(options_.batch_steps()) / minibatches;
    diagnostics.insert(diagnostics.end(), {{"kl_divergence", figures[kKlSum] / rows},
                                           {"clipped_share", figures[kClippedRows] / rows},
                                           {"epochs", figures[kOptimizerSteps] / minibatches}});
    return diagnostics;
  }

  Compute compute_;
  UpdateOptions options_;
  int openmp_threads_;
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
  std::deque<UpdateSlot> slots_;
  GraphCache graphs_;
  std::shared_ptr<PublishedWeights> published_;  // The present weights, once asked for.
  int64_t started_ = 0;
  int64_t finished_ = 0;
};

Updater::Updater(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                 Group* group, int spare_buffers) try
    : implementation_(
          std::make_unique<Implementation>(plan, compute, options, group, spare_buffers)) {
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

Updater::~Updater() = default;

void Updater::Initialize(uint64_t seed) { implementation_->WritableParameters().Initialize(seed); }

void Updater::Restore(const TrainingState& state) {
  Parameters& parameters = implementation_->WritableParameters();
  parameters.master().copy_(Borrow(state.weights.data(), {std::ssize(state.weights)}));
  parameters.Commit();
  implementation_->optimizer_.Restore(state);
}

TrainingState Updater::Snapshot() const {
  AwaitQueuedWork(implementation_->compute_);  // The copy below would wait forever on a hung GPU.
  TrainingState state = {.weights = ToVector(implementation_->network_.parameters().master())};
  implementation_->optimizer_.Save(state);
  return state;
}

std::shared_ptr<PublishedWeights> Updater::Weights() {
  std::shared_ptr<PublishedWeights> weights = implementation_->Publish();
  AwaitQueuedWork(implementation_->compute_);
  return weights;
}

int Updater::pending() const {
  return static_cast<int>(implementation_->started_ - implementation_->finished_);
}

int Updater::capacity() const { return implementation_->capacity(); }

std::vector<Batch*> Updater::buffers() {
  std::vector<Batch*> batches;
  for (UpdateSlot& slot : implementation_->slots_) batches.push_back(&slot.batch.host());
  return batches;
}

Batch& Updater::next_batch() {
  return implementation_->SlotOf(implementation_->started_).batch.host();
}

void Updater::Start(const UpdateStep& step) try {
  implementation_->Start(step);
} catch (const c10::OutOfMemoryError&) {
  throw std::bad_alloc();
}

UpdateResult Updater::Finish() { return implementation_->Finish(); }

}  // namespace springbok
