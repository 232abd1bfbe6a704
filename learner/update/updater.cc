#include "learner/update/updater.h"

#include <ATen/ops/cat.h>

#include <deque>
#include <new>
#include <optional>
#include <utility>

#include "learner/sync/group.h"
#include "learner/update/kl_guard.h"
#include "learner/update/loss.h"
#include "learner/update/optimizer.h"
#include "learner/update/shuffled_batch.h"
#include "learner/update/surrogate.h"
#include "model/network.h"
#include "model/staging.h"

namespace springbok {

// What an update reports, in this order. A loss that lacks one lacks those after it too.
enum Figure {
  kPolicyLoss,
  kBaselineLoss,
  kEntropyLoss,
  kMaxAbsLogRho,
  kGradNorm,
  kExplainedVariance,
  kKlSum,
  kClippedRows,
  kOptimizerSteps,
  kTrustedShare,  // Any loss may have this one.
  kFigures
};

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
        figures(HostTensor(compute, {kFigures}, at::kFloat).zero_()),
        done(compute) {}

  StagedBatch batch;
  // The last observations of truncated episodes, and the batch's row before each.
  std::optional<StagedBatch> finals;
  BatchView uploaded_finals;
  at::Tensor rows_before_finals;
  kernels::LossOptions costs;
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
        network_(plan, compute),
        loss_(plan, compute, options),
        surrogate_(loss_, compute, options),
        optimizer_(plan.trained_size, compute, options.optimizer) {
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
    return {losses,
            losses.Total(slot.costs),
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

  void Learn(UpdateSlot& slot, const UpdateStep& step) {
    const BatchView& batch = slot.batch.Upload();
    UploadFinalObservations(slot);
    loss_.ScaleEntropyCost(step.entropy_scale);
    slot.costs = loss_.args().options;
    const at::Tensor figures = options_.ppo ? LearnInEpochs(slot, batch, step, *options_.ppo)
                                            : LearnOnce(slot, batch, step);
    slot.figures.narrow(0, 0, figures.numel()).copy_(figures, /*non_blocking=*/true);
    if (loss_.has_trust_region())
      slot.figures[kTrustedShare].copy_(loss_.Trusted().mean(), /*non_blocking=*/true);
  }

  // Returns the figures.
  at::Tensor LearnOnce(const UpdateSlot& slot, const BatchView& batch, const UpdateStep& step) {
    const Network::Outputs outputs = network_.Forward(batch, /*training=*/true);
    at::Tensor sums;
    if (options_.normalize_advantages) {
      RunLoss(kernels::LossPass::kEstimates, slot, batch, outputs);
      surrogate_.NormalizeAdvantages(PeersOf(step));
      const Surrogate::Result result = surrogate_.RunOnWholeBatch(outputs);
      network_.Backward(result.d_logits, result.d_values);
      sums = result.sums.slice(0, 0, kMaxAbsLogRho);
    } else {
      RunLoss(kernels::LossPass::kGradients, slot, batch, outputs);
      network_.Backward(loss_.d_logits(), loss_.d_values());
      sums = loss_.Sums();
    }
    if (step.use == GradientUse::kKeep) KeepGradients();
    if (step.use == GradientUse::kSumAndStep) SumGradients();
    if (step.statistics_share > 0) network_.ObserveInput(batch);
    if (network_.plan().options.popart) network_.value_head().Observe(batch, loss_.targets());
    if (step.use != GradientUse::kKeep) {
      optimizer_.Step(WritableParameters(), step.learning_rate);
      UpdateInputStatistics(step, batch);
      UpdateValueStatistics(step, optimizer_.grad_norm());
      CommitWeights(step);
    }
    std::vector<at::Tensor> figures = {sums, loss_.MaxAbsLogRho(), optimizer_.grad_norm()};
    if (options_.normalize_advantages) figures.push_back(loss_.ExplainedVariance(outputs.values));
    return at::cat(figures);
  }

  // The statistics change first, so that the policy which is published is the one that was trained.
  at::Tensor LearnInEpochs(const UpdateSlot& slot, const BatchView& batch, const UpdateStep& step,
                           const PpoOptions& ppo) {
    if (step.statistics_share > 0) network_.ObserveInput(batch);
    UpdateInputStatistics(step, batch);
    WritableParameters().Commit();
    const at::Tensor values = Estimate(kernels::LossPass::kEstimates, slot, batch, step);
    const at::Tensor explained_variance = loss_.ExplainedVariance(values);
    if (network_.plan().options.popart) {
      network_.value_head().Observe(batch, loss_.targets());
      UpdateValueStatistics(step, loss_.targets().sum());
      WritableParameters().Commit();
      loss_.SetValueScales(network_.value_head().Scales(batch));
    }
    KlGuard guard(compute_, ppo.max_kl, PeersOf(step));
    const EpochShape shape = {batch.steps, batch.columns, ppo.minibatches,
                              network_.plan().options.use_lstm};
    Random random(step.shuffle_seed);
    for (int epoch = 0; epoch < ppo.epochs; ++epoch) {
      if (epoch > 0 && ppo.renews_advantages)
        Estimate(kernels::LossPass::kNewValues, slot, batch, step);
      if (!RunEpoch(DrawEpoch(shape, random), batch, step, guard)) break;
    }
    CommitWeights(step);
    const at::Tensor means = guard.Means();
    return at::cat({means.slice(0, 0, Surrogate::kKl), loss_.MaxAbsLogRho(), means.slice(0, -1),
                    explained_variance, means.slice(0, Surrogate::kKl, -1), guard.steps()});
  }

  // Finds the whole batch's targets and advantages, and returns its values.
  at::Tensor Estimate(kernels::LossPass pass, const UpdateSlot& slot, const BatchView& batch,
                      const UpdateStep& step) {
    const Network::Outputs outputs = network_.Forward(batch, /*training=*/false);
    RunLoss(pass, slot, batch, outputs);
    if (options_.normalize_advantages) surrogate_.NormalizeAdvantages(PeersOf(step));
    return outputs.values;
  }

  // Returns false if the guard has ended it.
  bool RunEpoch(const Epoch& epoch, const BatchView& batch, const UpdateStep& step,
                KlGuard& guard) {
    const ShuffledBatch shuffled(network_.plan(), compute_, batch, epoch);
    for (const MinibatchPlace& place : epoch.minibatches) {
      const Surrogate::Result result =
          surrogate_.Run(network_.Forward(shuffled.View(place), /*training=*/true),
                         shuffled.Rows(place), place.learnt_rows());
      if (!guard.Check(result.sums, place.learnt_rows())) return false;
      network_.Backward(result.d_logits, result.d_values);
      if (step.use == GradientUse::kSumAndStep) SumGradients();
      Parameters& parameters = WritableParameters();
      optimizer_.Step(parameters, step.learning_rate, guard.halted());
      parameters.Commit();
      guard.Count(result.sums, optimizer_.grad_norm());
    }
    return true;
  }

  void RunLoss(kernels::LossPass pass, const UpdateSlot& slot, const BatchView& batch,
               const Network::Outputs& outputs) {
    if (slot.finals) ValueFinalObservations(slot, outputs);
    loss_.SetValueScales(network_.value_head().Scales(batch));
    loss_.Run(pass, batch, outputs);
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

  void UpdateValueStatistics(const UpdateStep& step, const at::Tensor& guard) {
    if (network_.plan().options.popart)
      network_.value_head().UpdateStatistics(options_.popart_rate, guard, PeersOf(step));
  }

  void CommitWeights(const UpdateStep& step) {
    Parameters& parameters = WritableParameters();
    if (step.use == GradientUse::kStepAndAverage && peers_.count > 1)
      parameters.master().copy_(peers_.Mean(parameters.master().clone()));
    parameters.Commit();
  }

  void UploadFinalObservations(UpdateSlot& slot) const {
    const Batch& host = slot.batch.host();
    slot.finals.reset();
    if (host.finals().empty()) return;
    const int padded = PaddedRows(compute_, static_cast<int>(host.finals().size()));
    const at::Tensor rows = HostTensor(compute_, {padded}, at::kLong).zero_();
    for (int64_t* row = rows.data_ptr<int64_t>(); const FinalObservation& last : host.finals())
      *row++ = host.view().row(last.step, last.column);
    slot.rows_before_finals = rows.to(Floats(compute_).dtype(at::kLong), /*non_blocking=*/true);
    slot.uploaded_finals =
        slot.finals
            .emplace(host.GatherFinals(StagedBatch::Allocator(compute_), padded), compute_,
                     /*own_stream=*/false)
            .Upload();
  }

  // A truncated episode bootstraps from its own last observation: one more step of the network,
  // from the state that the step before left.
  void ValueFinalObservations(const UpdateSlot& slot, const Network::Outputs& outputs) {
    const at::Tensor& rows = slot.rows_before_finals;
    BatchView finals = slot.uploaded_finals;
    at::Tensor state;
    if (outputs.hidden.defined()) {
      state = outputs.State().index_select(0, rows);
      finals.state = state.data_ptr<float>();
    }
    const at::Tensor values = network_.Forward(finals, /*training=*/false).values;
    const int64_t count = std::ssize(slot.batch.host().finals());
    loss_.final_values().index_copy_(0, rows.narrow(0, 0, count), values.narrow(0, 0, count));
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
  at::Tensor kept_;  // The sum of the gradients since the last optimizer step.
  Network network_;
  Loss loss_;
  Surrogate surrogate_;
  Optimizer optimizer_;
  std::deque<UpdateSlot> slots_;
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
