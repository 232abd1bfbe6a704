#include "tests/support/activations.h"

#include <ATen/ops/zeros.h>

#include <algorithm>
#include <utility>

#include "model/input.h"
#include "model/staging.h"
#include "model/torso.h"

namespace springbok {
namespace {

// Each result is [rows][outputs].
LayerOutputs RunEachLayer(const Plan& plan, const Compute& compute, Parameters& parameters,
                          Batch batch, bool training) {
  StagedBatch staged(std::move(batch), compute, /*own_stream=*/false);
  const BatchView& view = staged.Upload();
  LayerOutputs outputs;
  for (const TorsoPlan& torso : plan.torsos) {
    Input input(plan, torso, compute, parameters);
    TorsoPlan first_layers;
    for (const Layer& layer : torso.layers) {
      first_layers.layers.push_back(layer);
      if (layer.weight < 0) continue;
      at::Tensor out =
          MakeTorso(first_layers, compute, parameters)->Forward(input.Args(view), training);
      if (out.dim() == 4) out = out.permute({0, 2, 3, 1});
      const std::string& name = plan.parameters[layer.weight].name;
      outputs[name.substr(0, name.rfind('.'))] = out.flatten(1).cpu().to(at::kDouble);
    }
  }
  return outputs;
}

}  // namespace

TorsoActivations RecordActivations(const Plan& plan, const Compute& compute,
                                   std::span<const float> weights, const Batch& batch) {
  Parameters parameters(plan, compute);
  parameters.master().copy_(Borrow(weights.data(), {std::ssize(weights)}));
  parameters.Commit();
  const Batch::Allocator allocate = StagedBatch::Allocator(compute);
  Batch copy(batch.spec(), batch.shape(), allocate);
  std::ranges::copy(batch.bytes(), copy.bytes().begin());
  const LayerOutputs steps =
      RunEachLayer(plan, compute, parameters, std::move(copy), /*training=*/true);
  const int final_rows = PaddedRows(compute, static_cast<int>(batch.finals().size()));
  const LayerOutputs finals = RunEachLayer(
      plan, compute, parameters, batch.GatherFinals(allocate, final_rows), /*training=*/false);

  TorsoActivations result = {.bfloat16 = compute.bfloat16,
                             .bfloat16_core = compute.bfloat16 && !compute.device_path};
  for (const auto& [name, rows] : steps) {
    result.steps[name] = rows.view({batch.shape().steps + 1, batch.shape().columns, -1});
    result.finals[name] = at::zeros(result.steps[name].sizes(), at::kDouble);
    for (int row = 0; const FinalObservation& last : batch.finals()) {
      result.finals[name][last.step][last.column].copy_(finals.at(name)[row++]);
    }
  }
  return result;
}

}  // namespace springbok
