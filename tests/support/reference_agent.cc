#include "tests/support/reference_agent.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/lstm_cell.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "store/checkpoint.h"
#include "tests/support/reference_loss.h"

namespace springbok {
namespace {

using at::Tensor;

class Agent {
 public:
  struct Output {
    Tensor verbs, objects;  // Log-probabilities.
    Tensor value;
    double scale = 1;  // Of the level's values.
    Tensor state;
  };

  Agent(const std::map<std::string, StoredTensor>& tensors, const ModelOptions& model,
        const TorsoActivations& learner)
      : model_(model), bfloat16_core_(learner.bfloat16_core), weights_(ReferenceWeights(tensors)) {
    for (const auto& [name, weight] : weights_) {
      if (learner.bfloat16 && name.starts_with("torso.") && name.ends_with(".weight"))
        weight.detach().copy_(weight.detach().to(at::kBFloat16));
    }
  }

  const std::map<std::string, Tensor>& weights() const { return weights_; }
  const std::map<std::string, double>& activation_errors() const { return activation_errors_; }

  // `learner` has the learner's activations for this observation, or is empty.
  Output Step(const Sight& sight, const Tensor& state, int level, LayerOutputs learner) {
    learner_ = std::move(learner);
    Tensor image = Doubles(sight.image)
                       .view({1, -1, ScriptedEnvironment::kHeight, ScriptedEnvironment::kWidth});
    Tensor vector = Doubles(sight.vector).view({1, -1});
    image = model_.normalize_input ? Standardize(image, "image", 25) : image.div(255);
    if (model_.normalize_input) vector = Standardize(vector, "vector", 1e-4);
    std::vector<double> last(1 + 5 + 3);
    last[0] = std::clamp(sight.last_reward, -1.0F, 1.0F);
    if (sight.last_choices[0] != kUnused) last[1 + sight.last_choices[0]] = 1;
    if (sight.last_choices[1] != kUnused) last[6 + sight.last_choices[1]] = 1;
    std::vector<Tensor> parts = {ImageTorso(image), Mlp(vector, "torso.vector."),
                                 Read(sight.words)};
    if (model_.use_last_action_reward) parts.push_back(Doubles(last).view({1, -1}));
    Tensor core = at::cat(parts, 1);
    Output out;
    if (model_.use_lstm) {
      std::vector<Tensor> fed = (sight.first ? state.mul(0) : state).view({1, -1}).chunk(2, 1);
      fed[0] = CoreOperand(fed[0]);
      const auto [hidden, cell] =
          at::lstm_cell(CoreOperand(core), fed, CoreOperand(W("lstm.input.weight")),
                        CoreOperand(W("lstm.recurrent.weight")), W("lstm.input.bias"),
                        at::zeros({1024}, at::kDouble));
      out.state = at::cat({hidden, cell}, 1);
      core = hidden;
    }
    const Tensor logits = Dense(core, "policy")[0];
    out.verbs = logits.narrow(0, 0, 5).masked_fill(Doubles(sight.mask).eq(0), -1e4).log_softmax(0);
    out.objects = logits.narrow(0, 5, 3).log_softmax(0);
    if (model_.separate_value) {
      std::vector<Tensor> own = {Mlp(vector, "value.torso.vector.")};
      parts.erase(parts.begin() + 1);
      if (model_.architecture == Architecture::kMlp) {
        own.insert(own.begin(), Mlp(Flat(image), "value.torso.image."));
        parts.erase(parts.begin());
      }
      own.push_back(model_.use_lstm ? core : at::cat(parts, 1));
      core = at::cat(own, 1);
    }
    out.value = Dense(core, "value")[0][model_.popart ? level : 0];
    if (model_.popart) {
      out.scale = std::sqrt(W("value.variance")[level].item<double>());
      out.value = out.value.mul(out.scale).add(W("value.mean")[level]);
    }
    return out;
  }

 private:
  const Tensor& W(const std::string& name) const { return weights_.at(name); }

  // Rounded as the learner rounds it, with the gradient of `x` itself.
  Tensor CoreOperand(const Tensor& x) const {
    return bfloat16_core_ ? x.add(x.detach().to(at::kBFloat16).sub(x.detach())) : x;
  }

  Tensor Standardize(const Tensor& x, const std::string& name, double floor) const {
    const Tensor deviation = W("torso." + name + ".variance").squeeze().add(floor).sqrt();
    return x.sub(W("torso." + name + ".mean").squeeze()).div(deviation).clamp(-5, 5);
  }
  Tensor Dense(const Tensor& x, const std::string& name) const {
    return at::linear(x, W(name + ".weight"), W(name + ".bias"));
  }

  // Ends a torso's layer. The result has the learner's values, and the gradient of `sum` wherever
  // the learner's ReLU is on.
  Tensor Activate(const Tensor& sum, const std::string& name, bool relu) {
    Tensor own = relu ? sum.relu() : sum;
    if (learner_.empty()) return own;
    const Tensor& flat = learner_.at(name);
    const Tensor theirs = sum.dim() == 4
                              ? flat.view({1, sum.size(2), sum.size(3), -1}).permute({0, 3, 1, 2})
                              : flat.view({1, -1});
    double& worst = activation_errors_[name];
    worst = std::max(worst, RelativeError(theirs, own));
    const Tensor zero = sum.sub(sum.detach());
    return theirs.add(relu ? zero.mul(theirs.gt(0)) : zero);
  }
  Tensor DenseRelu(const Tensor& x, const std::string& name) {
    return Activate(Dense(x, name), name, /*relu=*/true);
  }
  Tensor LayerNorm(const Tensor& x, const std::string& name) const {
    const Tensor centred = x.sub(x.mean());
    return centred.div(centred.square().mean().add(1e-5).sqrt())
        .mul(W(name + ".norm.weight"))
        .add(W(name + ".norm.bias"));
  }
  Tensor Mlp(Tensor x, const std::string& prefix) {
    for (size_t i = 0; i < model_.mlp.sizes.size(); ++i) {
      const std::string name = prefix + "dense" + std::to_string(i);
      x = Dense(x, name);
      if (model_.mlp.layer_norm) x = LayerNorm(x, name);
      if (model_.mlp.activation == Activation::kRelu) x = Activate(x, name, /*relu=*/true);
      if (model_.mlp.activation == Activation::kTanh) x = x.tanh();
      if (model_.mlp.activation == Activation::kElu) x = x.relu().add(x.clamp_max(0).expm1());
    }
    return x;
  }
  static Tensor Flat(const Tensor& image) { return image.permute({0, 2, 3, 1}).flatten(1); }
  static std::string ConvName(int number) { return "torso.image.conv" + std::to_string(number); }
  Tensor Conv(const Tensor& x, int number, int64_t stride, int64_t padding) const {
    const std::string name = ConvName(number);
    return at::conv2d(x, W(name + ".weight").permute({0, 3, 1, 2}), W(name + ".bias"),
                      at::IntArrayRef(stride), at::IntArrayRef(padding));
  }
  Tensor ConvRelu(const Tensor& x, int number, int64_t stride, int64_t padding = 0) {
    return Activate(Conv(x, number, stride, padding), ConvName(number), /*relu=*/true);
  }

  Tensor Read(const std::vector<int32_t>& words) const {
    Tensor hidden = at::zeros({1, 64}, at::kDouble);
    Tensor cell = hidden;
    std::vector<Tensor> outputs;
    for (const int32_t word : words) {
      std::tie(hidden, cell) = at::lstm_cell(
          W("reader.words.embedding.weight").narrow(0, word, 1), {hidden, cell},
          W("reader.words.lstm.input.weight"), W("reader.words.lstm.recurrent.weight"),
          W("reader.words.lstm.input.bias"), at::zeros({256}, at::kDouble));
      outputs.push_back(hidden);
    }
    return model_.pool_tokens && !words.empty() ? hidden.add(at::cat(outputs).amax(0)) : hidden;
  }

  Tensor ImageTorso(Tensor x) {
    if (model_.architecture == Architecture::kMlp) return Mlp(Flat(x), "torso.image.");
    if (model_.architecture == Architecture::kDeep) {
      for (int first = 0; first < 15; first += 5) {
        x = Activate(Conv(x, first, 1, 1), ConvName(first), /*relu=*/false);
        x = at::max_pool2d(x, 3, 2, 1);
        for (const int block : {first + 1, first + 3}) {
          const Tensor branch = Conv(ConvRelu(x.relu(), block, 1, 1), block + 1, 1, 1);
          x = Activate(x.add(branch), ConvName(block + 1), /*relu=*/false);
        }
      }
      x = x.relu();
    } else {
      x = ConvRelu(ConvRelu(x, 0, 4), 1, 2);
      if (model_.architecture == Architecture::kNature) x = ConvRelu(x, 2, 1);
    }
    return DenseRelu(Flat(x), "torso.image.dense0");
  }

  ModelOptions model_;
  bool bfloat16_core_;
  std::map<std::string, Tensor> weights_;
  LayerOutputs learner_;  // For the current step.
  std::map<std::string, double> activation_errors_;
};

LayerOutputs OutputsAt(const LayerOutputs& batch, int64_t t, int64_t column) {
  LayerOutputs row;
  for (const auto& [name, outputs] : batch) row[name] = outputs[t][column];
  return row;
}

std::vector<ReferenceStep> StepsOf(Agent& agent, const ReferenceUnroll& unroll,
                                   const TorsoActivations& learner, int column) {
  std::vector<Agent::Output> outputs;
  for (int t = 0; const Move& move : unroll.moves) {
    const Tensor state = outputs.empty() ? Doubles(unroll.state) : outputs.back().state;
    outputs.push_back(
        agent.Step(move.before, state, unroll.level, OutputsAt(learner.steps, t++, column)));
  }
  std::vector<ReferenceStep> steps;
  for (size_t t = 0; t + 1 < outputs.size(); ++t) {
    const Move& move = unroll.moves[t];
    const Agent::Output& out = outputs[t];
    Tensor log_prob = out.verbs[move.choices[0]];
    Tensor negative_entropy = out.verbs.exp().mul(out.verbs).sum();
    if (move.choices[1] != kUnused) {
      log_prob = log_prob.add(out.objects[move.choices[1]]);
      negative_entropy = negative_entropy.add(out.objects.exp().mul(out.objects).sum());
    }
    const Tensor next_value =
        move.result.outcome == Outcome::kTruncated
            ? agent.Step(move.after, out.state, unroll.level, OutputsAt(learner.finals, t, column))
                  .value
            : outputs[t + 1].value;
    steps.push_back({log_prob, negative_entropy, out.value, out.scale,
                     unroll.behaviour_log_probs[t], move.result, next_value.item<double>(),
                     !unroll.untrusted_steps.contains(t)});
  }
  return steps;
}

}  // namespace

std::vector<ReferenceUnroll> SecondUnrolls(const Pipeline& pipeline,
                                           const wire::ActorMessage::Rollout& rollout) {
  std::vector<ReferenceUnroll> unrolls;
  const wire::Block& block = rollout.block();
  const int columns = block.levels_size();
  const int steps = block.log_probs_size() / columns;
  const int64_t state_size = pipeline.plan().state_size();
  for (int column = 0; column < columns; ++column) {
    std::vector<float> log_probs(steps);
    for (int t = 0; t < steps; ++t) log_probs[t] = block.log_probs(t * columns + column);
    const float* state = block.state().data() + column * state_size;
    unrolls.push_back({std::span(pipeline.environment(column).history()).subspan(steps, steps + 1),
                       {state, state + state_size},
                       {log_probs.begin(), log_probs.end()},
                       block.levels(column)});
  }
  return unrolls;
}

std::map<std::string, StoredTensor> TensorsOf(Pipeline& pipeline) {
  Checkpoint named;
  named.Store(pipeline.plan(), pipeline.updater().Snapshot());
  return named.tensors;
}

ReferenceResult ReferenceGradients(const std::map<std::string, StoredTensor>& tensors,
                                   const ModelOptions& model, const UpdateOptions& update,
                                   std::span<const ReferenceUnroll> unrolls,
                                   const TorsoActivations& learner) {
  Agent agent(tensors, model, learner);
  ReferenceResult result;
  std::vector<std::vector<ReferenceStep>> batch;
  Tensor loss = at::zeros({}, at::kDouble);
  for (int column = 0; const ReferenceUnroll& unroll : unrolls) {
    batch.push_back(StepsOf(agent, unroll, learner, column++));
    loss = loss.add(ReferenceLoss(batch.back(), update.loss));
    std::vector<double>& targets = result.targets.emplace_back();
    for (const ReferenceEstimate& estimate : ReferenceEstimates(batch.back(), update.loss))
      targets.push_back(estimate.target);
  }
  if (update.normalize_advantages) loss = ReferenceSurrogate(batch, update.loss);
  loss.backward();
  result.loss = loss.item<double>();
  for (const auto& [name, weight] : agent.weights()) {
    if (weight.requires_grad()) result.gradients[name] = weight.grad();
  }
  result.activation_errors = agent.activation_errors();
  return result;
}

}  // namespace springbok
