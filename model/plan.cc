#include "model/plan.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <utility>

namespace springbok {
namespace {

constexpr float kReluGain = std::numbers::sqrt2_v<float>;
// A residual block starts close to the identity, and the policy close to uniform.
constexpr float kResidualGain = 0.25F;
constexpr float kPolicyGain = 0.01F;

int AddParameter(Plan& plan, ParameterInfo info) {
  plan.parameters.push_back(std::move(info));
  return static_cast<int>(plan.parameters.size()) - 1;
}

Linear AddLinear(Plan& plan, const std::string& name, std::vector<int64_t> shape, Role role,
                 float gain) {
  const int64_t outputs = shape[0];
  return {AddParameter(plan, {name + ".weight", std::move(shape), role, gain}),
          AddParameter(plan, {name + ".bias", {outputs}})};
}

LstmPlan AddLstm(Plan& plan, const std::string& name, int64_t inputs, int units) {
  const int64_t gates = int64_t{4} * units;
  return {units, AddLinear(plan, name + ".input", {gates, inputs}, Role::kTrained, 1),
          AddParameter(plan, {name + ".recurrent.weight", {gates, units}, Role::kTrained, 1})};
}

int AddEmbedding(Plan& plan, const std::string& prefix, int vocabulary, int width) {
  // Orthogonal columns this long have elements of about 1.
  const float gain = std::sqrt(static_cast<float>(std::max(vocabulary, width)));
  return AddParameter(plan,
                      {prefix + ".embedding.weight", {vocabulary, width}, Role::kTrained, gain});
}

void AddReader(Plan& plan, int observation) {
  const ObservationSpec& spec = plan.spec.observations[observation];
  const std::string prefix = "reader." + spec.name;
  plan.readers.push_back({observation, AddEmbedding(plan, prefix, spec.vocabulary, kEmbeddingWidth),
                          AddLstm(plan, prefix + ".lstm", kEmbeddingWidth, kReaderUnits)});
  plan.core_input += kReaderUnits;
}

absl::Status AddEncoder(Plan& plan, int observation) {
  const ObservationSpec& spec = plan.spec.observations[observation];
  if (spec.vocabulary == 0) {
    return BadInput("--model needs the entities of ", spec.name, " to have a vocabulary of types");
  }
  const std::string prefix = "encoder." + spec.name;
  const auto dense = [&](const char* name, int64_t outputs, int64_t inputs) {
    return AddLinear(plan, prefix + name, {outputs, inputs}, Role::kTrained, kReluGain);
  };
  plan.encoders.push_back({observation, AddEmbedding(plan, prefix, spec.vocabulary, kTypeWidth),
                           dense(".dense0", kEntityUnits, kTypeWidth + spec.shape[1] - 1),
                           dense(".dense1", kEntityUnits, kEntityUnits),
                           dense(".summary", kSummaryUnits, int64_t{2} * kEntityUnits)});
  plan.core_input += kSummaryUnits;
  return absl::OkStatus();
}

class TorsoBuilder {
 public:
  TorsoBuilder(Plan& plan, int observation, const std::string& kind = "torso.")
      : plan_(plan),
        spec_(plan.spec.observations[observation]),
        prefix_(kind + spec_.name + "."),
        torso_{observation} {
    extent_ = spec_.is_image()
                  ? Extent{spec_.shape[0], spec_.shape[1], spec_.shape[2] * spec_.stack}
                  : Extent{1, 1, spec_.shape[0] * spec_.stack};
  }

  void Conv(int channels, int kernel, int stride) {
    AddConv({.kernel = kernel, .stride = stride, .activation = Activation::kRelu}, channels,
            kReluGain);
  }

  void ResidualStack(int channels) {
    AddConv({.kernel = 3, .padding = 1}, channels, 1);
    Add({.kind = LayerKind::kMaxPool, .kernel = 3, .stride = 2, .padding = 1}, channels);
    for (int block = 0; block < 2; ++block) {
      const int input = static_cast<int>(torso_.layers.size());
      Relu();
      AddConv({.kernel = 3, .padding = 1, .activation = Activation::kRelu}, channels, kReluGain);
      AddConv({.kernel = 3, .padding = 1, .skip = input}, channels, kResidualGain);
    }
  }

  void Relu() { Add({.kind = LayerKind::kRelu}, extent_.channels); }

  void Dense(int units, Activation activation = Activation::kRelu, bool layer_norm = false) {
    const std::string name = absl::StrCat(prefix_, "dense", dense_count_++);
    const Linear linear = AddLinear(plan_, name, {units, extent_.size()}, Role::kMatrix, kReluGain);
    Layer layer = {.activation = activation, .weight = linear.weight, .bias = linear.bias};
    if (layer_norm) {
      layer.norm_weight =
          AddParameter(plan_, {.name = name + ".norm.weight", .shape = {units}, .fill = 1});
      layer.norm_bias = AddParameter(plan_, {name + ".norm.bias", {units}});
    }
    Add(layer, units);
  }

  void Mlp() {
    const MlpOptions& mlp = plan_.options.mlp;
    for (const int units : mlp.sizes) Dense(units, mlp.activation, mlp.layer_norm);
  }

  const TorsoPlan& torso() const { return torso_; }

  absl::Status UseScript(const Script& script) {
    std::vector<int64_t> shape = {extent_.channels, extent_.height, extent_.width};
    shape.resize(spec_.shape.size());
    SB_ASSIGN_OR_RETURN(const int features, script.Features(shape));
    torso_.layers.push_back(
        {.kind = LayerKind::kScript,
         .in = extent_,
         .out = {1, 1, features},
         .weight = script.parameters().empty() ? -1 : static_cast<int>(plan_.parameters.size())});
    for (const Script::Parameter& parameter : script.parameters())
      AddParameter(plan_, {prefix_ + "script." + parameter.name, parameter.shape});
    return Finish();
  }

  absl::Status Finish() {
    if (too_small_) {
      return BadInput("--model cannot take an image as small as ", spec_.shape[1], " by ",
                      spec_.shape[0], "; use --model=mlp, or a larger --width and --height");
    }
    if (plan_.options.normalize_input) {
      // Until there are statistics, the input is scaled as it is without them.
      const std::vector<int64_t> shape(spec_.shape.begin(), spec_.shape.end());
      const float variance = InputRange(spec_) * InputRange(spec_) - VarianceFloor(spec_);
      torso_.mean = AddParameter(plan_, {prefix_ + "mean", shape, Role::kStatistic});
      torso_.variance =
          AddParameter(plan_, {prefix_ + "variance", shape, Role::kStatistic, 0, variance});
    }
    plan_.core_input += torso_.features();
    plan_.torsos.push_back(std::move(torso_));
    return absl::OkStatus();
  }

 private:
  void AddConv(Layer layer, int channels, float gain) {
    const Linear linear =
        AddLinear(plan_, absl::StrCat(prefix_, "conv", conv_count_++),
                  {channels, layer.kernel, layer.kernel, extent_.channels}, Role::kMatrix, gain);
    layer.kind = LayerKind::kConv;
    layer.weight = linear.weight;
    layer.bias = linear.bias;
    Add(layer, channels);
  }

  void Add(Layer layer, int channels) {
    const auto shrink = [&](int size) {
      if (layer.kind == LayerKind::kDense) return 1;
      const int room = size + 2 * layer.padding - layer.kernel;
      too_small_ |= room < 0;
      return std::max(room, 0) / layer.stride + 1;
    };
    layer.in = extent_;
    layer.out = extent_ = {shrink(extent_.height), shrink(extent_.width), channels};
    torso_.layers.push_back(layer);
  }

  Plan& plan_;
  const ObservationSpec& spec_;
  std::string prefix_;
  TorsoPlan torso_;
  Extent extent_;
  int conv_count_ = 0;
  int dense_count_ = 0;
  bool too_small_ = false;
};

absl::Status AddTorso(Plan& plan, int observation) {
  TorsoBuilder torso(plan, observation);
  if (plan.options.script && observation == ScriptedObservation(plan.spec))
    return torso.UseScript(*plan.options.script);
  switch (ArchitectureOf(plan.spec.observations[observation], plan.options.architecture)) {
    case Architecture::kShallow:
      torso.Conv(16, 8, 4);
      torso.Conv(32, 4, 2);
      torso.Dense(256);
      break;
    case Architecture::kNature:
      torso.Conv(32, 8, 4);
      torso.Conv(64, 4, 2);
      torso.Conv(64, 3, 1);
      torso.Dense(512);
      break;
    case Architecture::kDeep:
      for (const int channels : {16, 32, 32}) torso.ResidualStack(channels);
      torso.Relu();
      torso.Dense(256);
      break;
    default:
      torso.Mlp();
      break;
  }
  return torso.Finish();
}

absl::Status CheckSupported(const Spec& spec, const ModelOptions& options) {
  const auto is_mask = [](const ObservationSpec& o) { return o.kind == ObservationKind::kMask; };
  if (std::ranges::all_of(spec.observations, is_mask)) {
    return BadInput("--model needs more to see than masks, but the level has ", Describe(spec));
  }
  for (const HeadSpec& head : spec.heads) {
    if (head.kind == HeadKind::kGaussian && !head.used_with.empty()) {
      return BadInput("--model needs the Gaussian head ", head.name,
                      " to be used with every action");
    }
  }
  if (options.script && ScriptedObservation(spec) == std::ssize(spec.observations)) {
    return BadInput("a --model file takes an image or a vector, but the level has ",
                    Describe(spec));
  }
  if (options.architecture < Architecture::kMlp &&
      std::ranges::none_of(spec.observations, &ObservationSpec::is_image)) {
    return BadInput("this --model needs an image, but the level has ", Describe(spec),
                    "; use --model=mlp");
  }
  return absl::OkStatus();
}

// Gives each mlp torso a twin, and shares what else the core puts out. Returns how many features
// the value layer reads.
int64_t AddValueTorsos(Plan& plan, int core_output) {
  int64_t features = 0;
  int shared_from = 0;
  const auto share_until = [&](int end) {
    if (end > shared_from) plan.shared_features.push_back({shared_from, end - shared_from});
    features += end - shared_from;
  };
  for (int first = 0; const TorsoPlan& torso : plan.torsos) {
    if (torso.layers[0].kind == LayerKind::kDense) {
      TorsoBuilder twin(plan, torso.observation, "value.torso.");
      twin.Mlp();
      features += plan.value_torsos.emplace_back(twin.torso()).features();
      if (!plan.options.use_lstm) {
        share_until(first);
        shared_from = first + torso.features();
      }
    }
    first += torso.features();
  }
  share_until(core_output);
  return features;
}

void AddCoreAndHeads(Plan& plan) {
  if (plan.options.use_last_action_reward)
    plan.core_input += 1 + plan.spec.logits() + plan.spec.action_values();
  int64_t features = plan.core_input;
  if (plan.options.use_lstm) {
    plan.lstm = AddLstm(plan, "lstm", features, kLstmUnits);
    features = kLstmUnits;
  }
  int64_t outputs = 0;
  for (const HeadSpec& head : plan.spec.heads) outputs += PolicyOutputs(plan.spec, head);
  plan.policy = AddLinear(plan, "policy", {outputs, features}, Role::kTrained, kPolicyGain);
  if (plan.options.separate_value) features = AddValueTorsos(plan, static_cast<int>(features));
  const int64_t values = plan.options.popart ? plan.options.levels : 1;
  plan.value = AddLinear(plan, "value", {values, features}, Role::kTrained, 1);
  if (!plan.options.popart) return;
  plan.value_mean = AddParameter(plan, {"value.mean", {values}, Role::kStatistic});
  plan.value_variance = AddParameter(plan, {"value.variance", {values}, Role::kStatistic, 0, 1});
}

int64_t PlaceRole(Plan& plan, Role role, int64_t offset) {
  for (ParameterInfo& info : plan.parameters) {
    if (info.role != role) continue;
    info.offset = offset;
    offset += (info.size() + 15) / 16 * 16;
  }
  return offset;
}

}  // namespace

int64_t ParameterInfo::size() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

int PolicyOutputs(const Spec& spec, const HeadSpec& head) {
  if (head.kind == HeadKind::kGaussian) return 2 * head.size;
  if (head.table.empty()) return head.size;
  if (head.grid > 0) return static_cast<int>(kBumpCells.size()) * kEntityUnits + 2 * head.grid;
  return kEntityUnits + head.size - spec.observations[spec.Find(head.table)].shape[0];
}

absl::StatusOr<Plan> MakePlan(const Spec& spec, const ModelOptions& options) {
  SB_RETURN_IF_ERROR(CheckSupported(spec, options));
  Plan plan = {spec, options};
  for (int i = 0; i < std::ssize(spec.observations); ++i) {
    if (spec.observations[i].kind == ObservationKind::kTokens) {
      AddReader(plan, i);
    } else if (spec.observations[i].kind == ObservationKind::kEntities) {
      SB_RETURN_IF_ERROR(AddEncoder(plan, i));
    } else if (spec.observations[i].kind != ObservationKind::kMask) {
      SB_RETURN_IF_ERROR(AddTorso(plan, i));
    }
  }
  AddCoreAndHeads(plan);
  plan.matrices_size = PlaceRole(plan, Role::kMatrix, 0);
  plan.trained_size = PlaceRole(plan, Role::kTrained, plan.matrices_size);
  plan.total_size = PlaceRole(plan, Role::kStatistic, plan.trained_size);
  return plan;
}

Cost CostOf(const Plan& plan) {
  Cost cost;
  const auto add_torso = [&](const TorsoPlan& torso) {
    cost.activations += torso.layers[0].in.size();
    for (const Layer& layer : torso.layers) {
      cost.activations += layer.out.size();
      if (layer.weight < 0) continue;
      const double flops =
          2.0 * plan.parameters[layer.weight].size() * layer.out.height * layer.out.width;
      cost.forward_flops += flops;
      // The observation needs no gradient.
      cost.backward_flops += &layer == torso.layers.data() ? flops : 2 * flops;
    }
  };
  std::ranges::for_each(plan.torsos, add_torso);
  const auto add = [&](int weight, int64_t uses) {
    const ParameterInfo& info = plan.parameters[weight];
    cost.forward_flops += 2.0 * uses * info.size();
    cost.backward_flops += 4.0 * uses * info.size();
    cost.activations += uses * (info.shape[0] + info.shape[1]);
  };
  // What a reader costs depends on the text, and is left out. A table is taken to be full.
  for (const EncoderPlan& encoder : plan.encoders) {
    const int entities = plan.spec.observations[encoder.observation].shape[0];
    add(encoder.first.weight, entities);
    add(encoder.second.weight, entities);
    add(encoder.summary.weight, 1);
  }
  for (const int weight : {plan.lstm.input.weight, plan.lstm.recurrent, plan.policy.weight}) {
    if (weight >= 0) add(weight, 1);
  }
  cost.acting_flops = cost.forward_flops;
  std::ranges::for_each(plan.value_torsos, add_torso);
  add(plan.value.weight, 1);
  return cost;
}

float VarianceFloor(const ObservationSpec& observation) {
  return observation.holds_floats() ? 1e-4F : 25;
}

float InputRange(const ObservationSpec& observation) {
  return observation.holds_floats() ? 1 : 255;
}

}  // namespace springbok
