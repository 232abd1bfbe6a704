#include "model/fused_network.h"

#include <algorithm>
#include <array>
#include <utility>

namespace springbok {
namespace {

// Beyond these, oneDNN's and LibTorch's blocked products are the quicker.
constexpr int64_t kMostFusedWeights = 400'000;
constexpr int kMostFusedLogits = 128;
// Rows are split into more parts than there are threads, so that one that has a core to itself can
// do more of them. Each part packs the weights, which must be worth its while.
constexpr size_t kPartsForEachThread = 4;
constexpr int64_t kLeastWorkerRows = 1024;

int PartsOf(int64_t rows, int64_t share) { return static_cast<int>((rows + share - 1) / share); }

}  // namespace

bool FusedNetwork::Suits(const Plan& plan, const Compute& compute) {
  if (compute.device_path || (compute.bfloat16 && !kernels::HasFastBfloat16Mlp())) return false;
  if (plan.torsos.size() != 1 || !plan.readers.empty() || !plan.encoders.empty()) return false;
  return plan.torsos[0].layers[0].kind == LayerKind::kDense && !plan.options.use_lstm &&
         plan.matrices_size <= kMostFusedWeights && plan.spec.policy_width() <= kMostFusedLogits;
}

FusedNetwork::FusedNetwork(const Plan& plan, const Compute& compute, Parameters& parameters)
    : plan_(plan),
      compute_(compute),
      parameters_(parameters),
      extras_(plan.core_input - plan.torsos[0].features()),
      logits_(plan.parameters[plan.policy.bias].size()),
      values_(plan.parameters[plan.value.bias].size()),
      workers_(AllowedThreads() == 1 ? 1 : kPartsForEachThread * AllowedThreads()),
      helpers_(AllowedThreads()) {
  if (plan.value_torsos.empty()) {
    AddBranch(plan.torsos[0], {plan.policy, plan.value});
  } else {
    AddBranch(plan.torsos[0], {plan.policy});
    AddBranch(plan.value_torsos[0], {plan.value});
  }
}

void FusedNetwork::AddBranch(const TorsoPlan& torso, const std::vector<Linear>& heads) {
  Branch branch = {{.sizes = {static_cast<int>(torso.layers[0].in.size())},
                    .activation = plan_.options.mlp.activation,
                    .bfloat16 = compute_.bfloat16,
                    .extras = extras_,
                    .layer_norm = torso.has_layer_norm()},
                   torso.layers};
  for (const Layer& layer : torso.layers) branch.shape.sizes.push_back(layer.out.channels);
  for (const Linear& head : heads) {
    branch.shape.heads.push_back(static_cast<int>(plan_.parameters[head.bias].size()));
    branch.layers.push_back({.weight = head.weight, .bias = head.bias});
  }
  branches_.push_back(std::move(branch));
}

void FusedNetwork::Forward(const kernels::InputArgs& input, const BatchView& batch, bool training,
                           float* logits, float* values) {
  const int64_t share = RowsOfEachWorker(input.rows);
  if (training) training_share_ = share;
  helpers_.Share(PartsOf(input.rows, share), [&](int index) {
    Worker& worker = workers_[index];
    Refresh(worker);
    const int64_t first = index * share;
    kernels::InputArgs own = input;
    own.rows = std::min(share, input.rows - first);
    own.stacks += first * input.stack;
    worker.input.resize(own.rows * branches_[0].shape.sizes[0] * (compute_.bfloat16 ? 2 : 4));
    own.out = worker.input.data();
    compute_.kernels->expand_input(own);
    if (extras_ > 0) ReadLastSteps(batch, first, own.rows, worker);
    const std::array<float*, 2> outputs = {logits + first * logits_,
                                           values ? values + first * values_ : nullptr};
    std::span<float* const> left = std::span(outputs).first(values ? 2 : 1);
    for (size_t i = 0; !left.empty(); ++i) {
      const size_t heads = std::min(branches_[i].shape.heads.size(), left.size());
      worker.mlps[i]->Forward(own.rows, own.out, worker.last_steps.data(), training,
                              left.first(heads));
      left = left.subspan(heads);
    }
  });
}

void FusedNetwork::Backward(int64_t rows, const float* d_logits, const float* d_values) {
  const int64_t share = training_share_;
  const int parts = PartsOf(rows, share);
  helpers_.Share(parts, [&](int index) {
    const int64_t first = index * share;
    const std::array<const float*, 2> d_outputs = {d_logits + first * logits_,
                                                   d_values + first * values_};
    for (size_t i = 0; i < branches_.size(); ++i) {
      workers_[index].mlps[i]->Backward(
          std::min(share, rows - first),
          std::span(d_outputs).subspan(i, branches_[i].shape.heads.size()));
    }
  });
  const at::Tensor& all = parameters_.gradients();
  std::fill_n(all.data_ptr<float>(), all.numel(), 0.0F);
  const auto of = [&](int parameter) {
    return parameter < 0 ? nullptr : parameters_.Gradient(parameter).data_ptr<float>();
  };
  for (size_t i = 0; i < branches_.size(); ++i) {
    std::vector<kernels::DenseGradients> gradients;
    for (const Layer& layer : branches_[i].layers) {
      gradients.push_back(
          {of(layer.weight), of(layer.bias), of(layer.norm_weight), of(layer.norm_bias)});
    }
    for (int index = 0; index < parts; ++index) workers_[index].mlps[i]->AddGradientsTo(gradients);
  }
}

int64_t FusedNetwork::RowsOfEachWorker(int64_t rows) const {
  return PartsOf(rows, std::clamp<int64_t>(rows / kLeastWorkerRows, 1, std::ssize(workers_)));
}

void FusedNetwork::Refresh(Worker& worker) const {
  if (std::exchange(worker.version, parameters_.version()) == parameters_.version()) return;
  const auto floats = [&](int parameter) {
    return parameter < 0 ? nullptr : parameters_.Weight(parameter).const_data_ptr<float>();
  };
  for (size_t i = 0; i < branches_.size(); ++i) {
    if (i == worker.mlps.size()) worker.mlps.push_back(kernels::MakeMlp(branches_[i].shape));
    std::vector<kernels::DenseWeights> weights;
    for (const Layer& layer : branches_[i].layers) {
      weights.push_back({parameters_.Weight(layer.weight).const_data_ptr(), floats(layer.bias),
                         floats(layer.norm_weight), floats(layer.norm_bias)});
    }
    worker.mlps[i]->SetWeights(weights);
  }
}

// As Network::AppendLastStep, which also runs on a GPU.
void FusedNetwork::ReadLastSteps(const BatchView& batch, int64_t first, int64_t count,
                                 Worker& worker) const {
  const std::vector<HeadSpec>& heads = plan_.spec.heads;
  const int64_t values = plan_.spec.action_values();
  worker.last_steps.assign(count * extras_, 0);
  for (int64_t row = first; row < first + count; ++row) {
    if (batch.outcomes[row] != Outcome::kRunning) continue;
    float* out = &worker.last_steps[(row - first) * extras_];
    *out++ = std::clamp(batch.rewards[row], -1.0F, 1.0F);
    for (const int32_t* choice = batch.choices + row * std::ssize(heads);
         const HeadSpec& head : heads) {
      const int32_t chosen = *choice++;
      if (head.kind == HeadKind::kGaussian) continue;
      if (chosen >= 0 && chosen < head.size) out[chosen] = 1;
      out += head.size;
    }
    for (int64_t i = 0; i < values; ++i)
      out[i] = std::clamp(batch.values[row * values + i], -1.0F, 1.0F);
  }
}

}  // namespace springbok
