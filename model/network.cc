#include "model/network.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>

#include <algorithm>
#include <utility>

namespace springbok {

at::Tensor Network::Outputs::State() const { return at::cat({hidden, cell}, 1); }

Network::Network(Plan plan, const Compute& compute)
    : plan_(std::move(plan)),
      compute_(compute),
      parameters_(plan_, compute),
      lstm_(plan_.lstm, compute, parameters_,
            compute.device_path ? MakeTorchProducts(parameters_)
                                : MakeDnnlProducts(parameters_, compute.bfloat16)),
      pointers_(plan_, compute, parameters_),
      value_head_(plan_, compute, parameters_) {
  for (const TorsoPlan& torso : plan_.torsos)
    inputs_.emplace_back(plan_, torso, compute, parameters_);
  if (FusedNetwork::Suits(plan_, compute)) {
    fused_.emplace(plan_, compute, parameters_);
    return;
  }
  for (const TorsoPlan& torso : plan_.torsos) {
    torsos_.push_back(torso.is_script() ? MakeScriptTorso(plan_, torso, compute, parameters_)
                                        : MakeTorso(torso, compute, parameters_));
  }
  for (const TorsoPlan& torso : plan_.value_torsos)
    value_torsos_.push_back(MakeTorso(torso, compute, parameters_));
  for (const ReaderPlan& reader : plan_.readers) {
    readers_.emplace_back(plan_, reader, compute, parameters_);
  }
  for (const EncoderPlan& encoder : plan_.encoders) {
    encoders_.emplace_back(plan_, encoder, compute, parameters_);
  }
  std::vector<int32_t> heads;
  std::vector<int32_t> choices;
  for (int head = 0; head < std::ssize(plan_.spec.heads); ++head) {
    if (plan_.spec.heads[head].kind == HeadKind::kGaussian) continue;
    for (int choice = 0; choice < plan_.spec.heads[head].size; ++choice) {
      heads.push_back(head);
      choices.push_back(choice);
    }
  }
  logit_heads_ = Borrow(heads.data(), {std::ssize(heads)}).clone().to(DeviceOf(compute));
  logit_choices_ = Borrow(choices.data(), {std::ssize(choices)}).clone().to(DeviceOf(compute));
}

Network::Outputs Network::Forward(const BatchView& batch, bool training) {
  if (training) batch_ = batch;
  if (fused_) return ForwardFused(batch, training, /*with_values=*/true);
  at::Tensor core;
  Outputs outputs = ForwardPolicy(batch, training, core);
  const at::Tensor value_input = ValueInput(batch, core, training);
  outputs.values = value_head_.Forward(value_input, batch);
  if (training) {
    core_output_ = core;
    value_input_ = value_input;
  }
  return outputs;
}

Network::Outputs Network::Act(const BatchView& batch) {
  if (fused_) return ForwardFused(batch, /*training=*/false, /*with_values=*/false);
  at::Tensor core;
  return ForwardPolicy(batch, /*training=*/false, core);
}

Network::Outputs Network::ForwardFused(const BatchView& batch, bool training, bool with_values) {
  const auto outputs_of = [&](const Linear& head) {
    return at::empty({batch.rows(), plan_.parameters[head.bias].size()});
  };
  Outputs outputs = {outputs_of(plan_.policy),
                     with_values ? outputs_of(plan_.value) : at::Tensor()};
  fused_->Forward(inputs_[0].Args(batch), batch, training, outputs.logits.data_ptr<float>(),
                  with_values ? outputs.values.data_ptr<float>() : nullptr);
  ApplyMasks(batch, outputs.logits);
  if (with_values) outputs.values = value_head_.ValuesOf(outputs.values, batch);
  return outputs;
}

Network::Outputs Network::ForwardPolicy(const BatchView& batch, bool training, at::Tensor& core) {
  std::vector<at::Tensor> parts;
  parts.reserve(torsos_.size() + readers_.size() + encoders_.size() + 2);
  for (size_t i = 0; i < torsos_.size(); ++i) {
    parts.push_back(torsos_[i]->Forward(inputs_[i].Args(batch), training));
  }
  for (Reader& reader : readers_) parts.push_back(reader.Forward(batch, training));
  std::vector<Entities> tables;
  for (Encoder& encoder : encoders_) {
    const Encoder::Outputs encoded = encoder.Forward(batch, training);
    parts.push_back(encoded.features);
    tables.push_back(encoded.entities);
  }
  if (plan_.options.use_last_action_reward) AppendLastStep(batch, parts);
  core = parts.size() == 1 ? parts[0] : at::cat(parts, 1);
  Outputs outputs;
  if (plan_.options.use_lstm) {
    Lstm::Trace trace = lstm_.Forward(core, batch.columns, batch.state, batch.outcomes);
    core = trace.hidden;
    outputs.hidden = trace.hidden;
    outputs.cell = trace.cell;
    if (training) trace_ = std::move(trace);
  }
  outputs.logits = at::linear(core, parameters_.Weight(plan_.policy.weight),
                              parameters_.Weight(plan_.policy.bias));
  if (!tables.empty()) outputs.logits = pointers_.Forward(outputs.logits, tables, training);
  ApplyMasks(batch, outputs.logits);
  return outputs;
}

at::Tensor Network::ValueInput(const BatchView& batch, const at::Tensor& core, bool training) {
  if (value_torsos_.empty()) return core;
  std::vector<at::Tensor> parts;
  for (size_t i = 0; i < value_torsos_.size(); ++i) {
    const auto twin =
        std::ranges::find(plan_.torsos, plan_.value_torsos[i].observation, &TorsoPlan::observation);
    parts.push_back(
        value_torsos_[i]->Forward(inputs_[twin - plan_.torsos.begin()].Args(batch), training));
  }
  for (const auto [first, count] : plan_.shared_features)
    parts.push_back(core.narrow(1, first, count));
  return parts.size() == 1 ? parts[0] : at::cat(parts, 1);
}

void Network::BackwardValue(const at::Tensor& d_values, const at::Tensor& d_core) {
  const at::Tensor d_outputs = value_head_.OutputGradients(batch_, d_values);
  parameters_.StoreLinearGradients(plan_.value, value_input_.narrow(0, 0, d_values.size(0)),
                                   d_outputs);
  const at::Tensor& weight = parameters_.Weight(plan_.value.weight);
  if (value_torsos_.empty()) {
    d_core.addmm_(d_outputs, weight);
    return;
  }
  int64_t used = 0;
  const auto next = [&](int64_t features) {
    return d_outputs.mm(weight.narrow(1, std::exchange(used, used + features), features));
  };
  for (size_t i = 0; i < value_torsos_.size(); ++i)
    value_torsos_[i]->Backward(next(plan_.value_torsos[i].features()));
  for (const auto [first, count] : plan_.shared_features)
    d_core.narrow(1, first, count).add_(next(count));
}

void Network::Backward(const at::Tensor& d_logits, const at::Tensor& d_values) {
  if (fused_) {
    fused_->Backward(d_logits.size(0), d_logits.contiguous().data_ptr<float>(),
                     value_head_.OutputGradients(batch_, d_values).contiguous().data_ptr<float>());
  } else {
    BackwardInLayers(d_logits, d_values);
  }
  if (const int values = plan_.spec.action_values();
      values > 0 && !plan_.options.state_dependent_deviation) {
    parameters_.Gradient(plan_.policy.weight).slice(0, -values).zero_();
  }
}

void Network::BackwardInLayers(const at::Tensor& d_logits, const at::Tensor& d_values) {
  const at::Tensor core = core_output_.narrow(0, 0, d_logits.size(0));
  const Pointers::Gradients d_policy =
      encoders_.empty() ? Pointers::Gradients{d_logits} : pointers_.Backward(d_logits);
  parameters_.StoreLinearGradients(plan_.policy, core, d_policy.outputs);
  at::Tensor d_core = d_policy.outputs.mm(parameters_.Weight(plan_.policy.weight));
  BackwardValue(d_values, d_core);
  if (plan_.options.use_lstm) d_core = lstm_.Backward(trace_, d_core);
  int64_t used = 0;
  const auto next = [&](int64_t features) {
    return d_core.narrow(1, std::exchange(used, used + features), features);
  };
  for (size_t i = 0; i < torsos_.size(); ++i)
    torsos_[i]->Backward(next(plan_.torsos[i].features()));
  for (Reader& reader : readers_) reader.Backward(next(kReaderUnits));
  for (size_t i = 0; i < encoders_.size(); ++i) {
    encoders_[i].Backward(next(kSummaryUnits), d_policy.keys[i]);
  }
}

void Network::ObserveInput(const BatchView& batch) {
  for (Input& input : inputs_) input.Observe(batch);
}

void Network::UpdateInputStatistics(double share, const Peers& peers) {
  for (Input& input : inputs_) input.UpdateStatistics(share, peers);
}

void Network::WidenInput(const BatchView& batch, const Peers& peers) {
  for (Input& input : inputs_) input.Widen(batch, peers);
}

// The last reward, clipped, and the last action, one-hot or clipped. Both are 0 at an episode's
// start.
void Network::AppendLastStep(const BatchView& batch, std::vector<at::Tensor>& parts) const {
  const at::Device device = DeviceOf(compute_);
  const int64_t rows = batch.rows();
  const at::Tensor running = Borrow(reinterpret_cast<int32_t*>(batch.outcomes), {rows, 1}, device)
                                 .eq(static_cast<int>(Outcome::kRunning));
  parts.push_back(Borrow(batch.rewards, {rows, 1}, device).clamp(-1, 1).mul_(running));
  parts.push_back(Borrow(batch.choices, {rows, std::ssize(plan_.spec.heads)}, device)
                      .index_select(1, logit_heads_)
                      .eq(logit_choices_)
                      .logical_and_(running)
                      .to(at::kFloat));
  if (const int values = plan_.spec.action_values(); values > 0) {
    parts.push_back(Borrow(batch.values, {rows, values}, device).clamp(-1, 1).mul_(running));
  }
}

void Network::ApplyMasks(const BatchView& batch, const at::Tensor& logits) const {
  for (int64_t first = 0; const HeadSpec& head : plan_.spec.heads) {
    if (!head.mask.empty()) {
      const FramePool& pool = batch.observations[plan_.spec.Find(head.mask)];
      const at::Device device = DeviceOf(compute_);
      const at::Tensor forbidden =
          Borrow(reinterpret_cast<const uint8_t*>(pool.frames), {pool.size, head.size}, device)
              .index_select(0, Borrow(pool.stacks, {batch.rows()}, device))
              .eq(0);
      logits.narrow(1, first, head.size).masked_fill_(forbidden, kMaskedLogit);
    }
    if (head.kind == HeadKind::kCategorical) first += head.size;
  }
}

}  // namespace springbok
