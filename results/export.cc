#include "results/export.h"

#include "common/random.h"
#include "common/spec_json.h"
#include "model/policy.h"

namespace springbok {
namespace {

using Json = nlohmann::json;

constexpr int kSteps = 4;
constexpr int kColumns = 2;

Json Describe(const Plan& plan, const TorsoPlan& torso) {
  Json layers = Json::array();
  for (const Layer& layer : torso.layers) {
    const bool named = layer.weight >= 0 && !torso.is_script();
    const std::string weight = named ? plan.parameters[layer.weight].name : "";
    layers.push_back({{"kind", std::array{"conv", "max_pool", "relu", "dense",
                                          "script"}[static_cast<int>(layer.kind)]},
                      {"name", weight.substr(0, weight.rfind('.'))},
                      {"kernel", layer.kernel},
                      {"stride", layer.stride},
                      {"padding", layer.padding},
                      {"relu", layer.activation == Activation::kRelu},
                      {"tanh", layer.activation == Activation::kTanh},
                      {"elu", layer.activation == Activation::kElu},
                      {"layer_norm", layer.norm_weight >= 0},
                      {"skip", layer.skip}});
  }
  return layers;
}

float Invent(const ObservationSpec& spec, int64_t element, Random& random) {
  const auto below = [&](int count) { return static_cast<float>(random.Below(count)); };
  if (spec.kind == ObservationKind::kImage) return below(256);
  if (spec.kind == ObservationKind::kTokens) return below(4) == 0 ? 0 : below(spec.vocabulary);
  if (spec.kind == ObservationKind::kMask) return element == 0 ? 1 : below(2);
  if (spec.kind == ObservationKind::kEntities && element % spec.shape[1] == 0)
    return below(2) * below(spec.vocabulary);
  return static_cast<float>(2 * random.Uniform() - 1);
}

// Fills a frame, and returns its elements.
std::vector<float> InventFrame(const ObservationSpec& spec, std::span<std::byte> frame,
                               Random& random) {
  std::vector<float> values(spec.elements());
  for (int64_t i = 0; float& value : values) {
    value = Invent(spec, i, random);
    if (spec.holds_floats()) {
      reinterpret_cast<float*>(frame.data())[i++] = value;
    } else if (spec.kind == ObservationKind::kTokens) {
      reinterpret_cast<int32_t*>(frame.data())[i++] = static_cast<int32_t>(value);
    } else {
      frame[i++] = static_cast<std::byte>(value);
    }
  }
  return values;
}

// Plays a few made-up steps, and stores their inputs and outputs in the file. Each tensor has a row
// for each step and column.
class Example {
 public:
  Example(const Plan& plan, TensorFile& file)
      : spec_(plan.spec), file_(file), batch_(plan.spec, {0, kColumns, plan.state_size()}) {}

  absl::Status Play(LocalPolicy& policy) {
    std::vector<float> state(size_t{kColumns} * batch_.shape().state_size);
    std::vector<float> logits(size_t{kColumns} * spec_.policy_width());
    for (int t = 0; t < kSteps; ++t) {
      for (int column = 0; column < kColumns; ++column) InventStep(t, column);
      Keep("value", policy.Values(batch_, 0, batch_.all_columns(), state));
      SB_RETURN_IF_ERROR(policy.Evaluate(batch_, 0, batch_.all_columns(), state, logits));
      Keep("logits", logits);
      Keep("state", state);
    }
    return absl::OkStatus();
  }

 private:
  void InventStep(int t, int column) {
    for (int i = 0; const ObservationSpec& spec : spec_.observations) {
      for (int k = 0; k < spec.stack; ++k) {
        Keep("observation/" + spec.name,
             InventFrame(spec, batch_.Frames(i, column).subspan(k * spec.frame_bytes()), random_));
      }
      ++i;
    }
    const bool running = t > 0;
    const auto real = [&] { return running ? static_cast<float>(3 * random_.Uniform() - 1.5) : 0; };
    batch_.view().outcomes[column] = running ? Outcome::kRunning : Outcome::kTerminated;
    Keep("last_reward", {batch_.view().rewards[column] = real()});
    for (int i = 0; const HeadSpec& head : spec_.heads) {
      const int choice =
          running && head.kind == HeadKind::kCategorical ? random_.Below(head.size) : kUnused;
      Keep("last_action", {static_cast<float>(batch_.Choices(0, column)[i++] = choice)});
    }
    for (float& value : batch_.Values(0, column)) Keep("last_action", {value = real()});
  }

  void Keep(const std::string& name, const std::vector<float>& values) {
    if (values.empty()) return;
    StoredTensor& tensor = file_.tensors["example/" + name];
    tensor.values.insert(tensor.values.end(), values.begin(), values.end());
    tensor.shape = {kSteps, kColumns, std::ssize(tensor.values) / kSteps / kColumns};
  }

  const Spec& spec_;
  TensorFile& file_;
  Batch batch_;
  Random random_{1};
};

}  // namespace

absl::StatusOr<std::string> ExportPolicy(const Plan& plan, const Checkpoint& checkpoint) {
  SB_ASSIGN_OR_RETURN(const TrainingState state, checkpoint.StateFor(plan));
  Json description = {
      {"spec", plan.spec},
      {"use_lstm", plan.options.use_lstm},
      {"use_last_action_reward", plan.options.use_last_action_reward},
      {"pool_tokens", plan.options.pool_tokens},
      {"log_deviation_limits", {plan.options.log_deviation_below(), kLogDeviationAbove}},
      {"torsos", Json::object()},
      {"value_torsos", Json::array()},
      {"shared_features", Json::array()}};
  for (const TorsoPlan& torso : plan.value_torsos)
    description["value_torsos"].push_back(
        {{"observation", plan.spec.observations[torso.observation].name},
         {"layers", Describe(plan, torso)}});
  for (const auto [first, count] : plan.shared_features)
    description["shared_features"].push_back({first, count});
  for (const TorsoPlan& torso : plan.torsos)
    description["torsos"][plan.spec.observations[torso.observation].name] = Describe(plan, torso);
  TensorFile file = {{{"format", "springbok-policy"},
                      {"format_version", "1"},
                      {"frames", absl::StrCat(checkpoint.counters.frames)},
                      {"settings", Json(checkpoint.settings).dump()},
                      {"plan", description.dump()}}};
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (name.starts_with("weights/")) file.tensors[name] = tensor;
  }
  LocalPolicy policy(plan, {});
  SB_RETURN_IF_ERROR(policy.Load(state.weights));
  SB_RETURN_IF_ERROR(Example(plan, file).Play(policy));
  return EncodeTensorFile(file);
}

}  // namespace springbok
