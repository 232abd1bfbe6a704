// The part of DeviceUpdate that learns from a batch in PPO's epochs and minibatches.
#include <utility>

#include "learner/update/device_update.h"

namespace springbok {

void DeviceUpdate::LearnInEpochs(const UpdateSlot& slot, const BatchView& batch,
                                 const UpdateStep& step, const PpoOptions& ppo) {
  const Peers peers = PeersOf(step);
  const bool alone = peers.count == 1;
  UpdateInputStatistics(step, batch);
  WritableParameters().Commit();
  RunPhase(slot, kEstimates, alone, [&] { BeginEpochs(slot, batch, peers); });
  const EpochShape shape = {batch.steps, batch.columns, ppo.minibatches,
                            network_.plan().options.use_lstm};
  Random random(step.shuffle_seed);
  bool goes_on = true;
  for (int number = 0; number < ppo.epochs && goes_on; ++number) {
    if (number > 0 && ppo.renews_advantages) {
      RunPhase(slot, kNewValues, alone,
               [&] { Estimate(kernels::LossPass::kNewValues, slot, batch, peers); });
    }
    const Epoch epoch = DrawEpoch(shape, random);
    order_.Upload(epoch);
    RunPhase(slot, number == 0 ? kFirstEpoch : kLaterEpoch, alone,
             [&] { goes_on = RunEpoch(epoch, number == 0, batch, peers); });
  }
  Report(kPolicyLoss, guard_.Means());
  Report(kOptimizerSteps, guard_.steps());
}

void DeviceUpdate::BeginEpochs(const UpdateSlot& slot, const BatchView& batch, const Peers& peers) {
  const at::Tensor values = Estimate(kernels::LossPass::kEstimates, slot, batch, peers);
  Report(kExplainedVariance, loss_.ExplainedVariance(values));
  guard_.Reset();
  if (!network_.plan().options.popart) return;
  network_.value_head().Observe(batch, loss_.targets());
  UpdateValueStatistics(peers, loss_.targets().sum());
  WritableParameters().Commit();
  loss_.SetValueScales(network_.value_head().Scales(batch));
}

at::Tensor DeviceUpdate::Estimate(kernels::LossPass pass, const UpdateSlot& slot,
                                  const BatchView& batch, const Peers& peers) {
  const Network::Outputs outputs = network_.Forward(batch, /*training=*/false);
  RunLoss(pass, slot, batch, outputs);
  if (options_.normalize_advantages) surrogate_.NormalizeAdvantages(peers);
  return outputs.values;
}

bool DeviceUpdate::RunEpoch(const Epoch& epoch, bool first, const BatchView& batch,
                            const Peers& peers) {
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

}  // namespace springbok
