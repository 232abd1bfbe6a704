#include "learner/update/device_update.h"

#include <ATen/ops/zeros.h>

#include <cstddef>
#include <utility>

#include "learner/sync/group.h"

namespace springbok {

// The kernels' sums are reported as they lie.
static_assert(offsetof(kernels::LossSums, baseline) == kBaselineLoss * sizeof(float) &&
              offsetof(kernels::LossSums, entropy) == kEntropyLoss * sizeof(float) &&
              sizeof(kernels::LossSums) == kKlSum * sizeof(float));
static_assert(offsetof(kernels::SurrogateSums, baseline) == kBaselineLoss * sizeof(float) &&
              offsetof(kernels::SurrogateSums, entropy) == kEntropyLoss * sizeof(float) &&
              offsetof(kernels::SurrogateSums, kl) == kKlSum * sizeof(float) &&
              offsetof(kernels::SurrogateSums, clipped) == kClippedRows * sizeof(float) &&
              sizeof(kernels::SurrogateSums) == kGradNorm * sizeof(float));

DeviceUpdate::DeviceUpdate(const Plan& plan, const Compute& compute, const UpdateOptions& options,
                           Group* group)
    : compute_(compute),
      options_(options),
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
}

void DeviceUpdate::Restore(const TrainingState& state) {
  Parameters& parameters = WritableParameters();
  parameters.master().copy_(Borrow(state.weights.data(), {std::ssize(state.weights)}));
  parameters.Commit();
  optimizer_.Restore(state);
}

TrainingState DeviceUpdate::Snapshot() {
  AwaitQueuedWork(compute_);  // The copy below would wait forever on a hung GPU.
  TrainingState state = {.weights = ToVector(network_.parameters().master())};
  optimizer_.Save(state);
  return state;
}

Parameters& DeviceUpdate::WritableParameters() {
  if (published_) std::exchange(published_, nullptr)->Expire();
  return network_.parameters();
}

std::shared_ptr<PublishedWeights> DeviceUpdate::Publish() {
  if (!published_) {
    published_ = std::make_shared<PublishedWeights>(network_.parameters(), compute_,
                                                    compute_.device_path || options_.ppo);
  }
  return published_;
}

Peers DeviceUpdate::PeersOf(const UpdateStep& step) const {
  return step.use == GradientUse::kSumAndStep ? peers_ : Peers();
}

const float* DeviceUpdate::learning_rate() const {
  return scalars_.data_ptr<float>() + kLearningRate;
}

void DeviceUpdate::Report(Figure first, const at::Tensor& values) const {
  figures_.narrow(0, first, values.numel()).copy_(values);
}

void DeviceUpdate::RunPhase(const UpdateSlot& slot, Phase phase, bool repeatable,
                            const std::function<void()>& work) {
  const bool values_finals = phase == kGradients || phase == kEstimates || phase == kNewValues;
  graphs_.Run({phase, slot.number, values_finals ? slot.finals.padded_count() : 0}, repeatable,
              work);
}

void DeviceUpdate::Learn(UpdateSlot& slot, const UpdateStep& step) {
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

void DeviceUpdate::LearnOnce(const UpdateSlot& slot, const BatchView& batch,
                             const UpdateStep& step) {
  const Peers peers = PeersOf(step);
  RunPhase(slot, kGradients, peers.count == 1 || !options_.normalize_advantages,
           [&] { FindGradients(slot, batch, peers); });
  const bool keeps = step.use == GradientUse::kKeep;
  RunPhase(slot, kOptimizerStep, peers.count == 1 && !keeps && !kept_.defined(), [&] {
    if (network_.plan().options.popart) network_.value_head().Observe(batch, loss_.targets());
    if (keeps) return KeepGradients();
    if (step.use == GradientUse::kSumAndStep) SumGradients();
    optimizer_.Step(WritableParameters(), learning_rate());
    Report(kGradNorm, optimizer_.grad_norm());
    UpdateValueStatistics(peers, optimizer_.grad_norm());
  });
  if (!keeps) UpdateInputStatistics(step, batch);
}

void DeviceUpdate::FindGradients(const UpdateSlot& slot, const BatchView& batch,
                                 const Peers& peers) {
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

void DeviceUpdate::RunLoss(kernels::LossPass pass, const UpdateSlot& slot, const BatchView& batch,
                           const Network::Outputs& outputs) {
  slot.finals.Value(network_, outputs, loss_.final_values());
  loss_.SetValueScales(network_.value_head().Scales(batch));
  loss_.Run(pass, outputs);
  if (pass == kernels::LossPass::kNewValues) return;
  Report(kMaxAbsLogRho, loss_.MaxAbsLogRho());
  if (loss_.has_trust_region()) Report(kTrustedShare, loss_.Trusted().mean());
}

void DeviceUpdate::KeepGradients() {
  const at::Tensor& gradients = network_.parameters().gradients();
  kept_ = kept_.defined() ? kept_.add_(gradients) : gradients.clone();
}

void DeviceUpdate::SumGradients() {
  const at::Tensor& gradients = network_.parameters().gradients();
  if (kept_.defined()) gradients.add_(std::exchange(kept_, {}));
  peers_.Sum(gradients);
}

void DeviceUpdate::UpdateInputStatistics(const UpdateStep& step, const BatchView& batch) {
  WritableParameters();
  if (step.statistics_share > 0)
    network_.UpdateInputStatistics(step.statistics_share, PeersOf(step));
  if (step.widens_input) network_.WidenInput(batch, PeersOf(step));
}

void DeviceUpdate::UpdateValueStatistics(const Peers& peers, const at::Tensor& guard) {
  if (network_.plan().options.popart)
    network_.value_head().UpdateStatistics(options_.popart_rate, guard, peers);
}

void DeviceUpdate::CommitWeights(const UpdateStep& step) {
  Parameters& parameters = WritableParameters();
  if (step.use == GradientUse::kStepAndAverage && peers_.count > 1)
    parameters.master().copy_(peers_.Mean(parameters.master().clone()));
  parameters.Commit();
}

UpdateDiagnostics DeviceUpdate::DiagnosticsIn(const float* figures) const {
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

UpdateResult DeviceUpdate::ResultIn(UpdateSlot& slot) const {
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

}  // namespace springbok
