// The one definition of a network: its layers, and where each parameter lies in the flat buffer.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/spec.h"
#include "common/status.h"
#include "common/step.h"
#include "kernels/mlp.h"
#include "model/architecture.h"
#include "model/script.h"

namespace springbok {

using kernels::Activation;

struct MlpOptions {
  std::vector<int> sizes = {128, 128};
  Activation activation = Activation::kRelu;
  bool layer_norm = false;
};

struct ModelOptions {
  Architecture architecture = Architecture::kNature;
  bool use_lstm = false;
  bool use_last_action_reward = true;
  bool normalize_input = false;
  bool popart = false;
  int levels = 1;
  bool pool_tokens = false;  // See Reader.
  // A user's torso. It replaces that of the first image, or without one that of the first vector.
  std::shared_ptr<const Script> script;
  MlpOptions mlp;
  bool separate_value = false;  // The value has a torso of its own beside each kMlp torso.
  // Without this, a Gaussian's deviations are the policy layer's biases, and their weights stay 0.
  bool state_dependent_deviation = true;
  double initial_deviation = 1;

  float log_deviation_below() const {
    return state_dependent_deviation ? kLogDeviationBelow : kStateIndependentLogDeviationBelow;
  }
};

// The shape of one row's activations, which are channels-last. A dense layer's are 1 x 1.
struct Extent {
  int height = 1;
  int width = 1;
  int channels = 1;

  int64_t size() const { return int64_t{height} * width * channels; }
};

// A kScript is a whole torso. Its parameters are those from its `weight` on.
enum class LayerKind { kConv, kMaxPool, kRelu, kDense, kScript };

// Layer i reads tensor i and writes tensor i + 1. Tensor 0 is the input.
struct Layer {
  LayerKind kind = LayerKind::kDense;
  Extent in;
  Extent out;
  int kernel = 1;
  int stride = 1;
  int padding = 0;
  std::optional<Activation> activation;  // Applied last. Only a dense layer has any but kRelu.
  int skip = -1;    // A tensor to add to the result. Only for a layer without `activation`.
  int weight = -1;  // Indices into Plan::parameters.
  int bias = -1;
  int norm_weight = -1;  // Of a dense layer's layer norm, which comes before the activation.
  int norm_bias = -1;
};

// Turns one observation into features. Dense layers come last.
struct TorsoPlan {
  int observation = 0;
  std::vector<Layer> layers;
  int mean = -1;  // The input's statistics, with --normalize_input.
  int variance = -1;

  bool is_script() const { return layers[0].kind == LayerKind::kScript; }
  bool has_layer_norm() const { return layers.back().norm_weight >= 0; }
  int features() const { return layers.back().out.channels; }
};

// How a parameter is used. The flat buffer holds the roles in this order.
enum class Role {
  kMatrix,    // A torso's weight: trained, and used in the compute precision.
  kTrained,   // Biases, core and heads: always float32.
  kStatistic  // Not trained, but saved and published with the rest.
};

struct ParameterInfo {
  std::string name;
  std::vector<int64_t> shape;  // [out][in], or [out][height][width][in] for a convolution.
  Role role = Role::kTrained;
  float gain = 0;  // The orthogonal initialisation's gain. 0: every element starts as `fill`.
  float fill = 0;
  int64_t offset = 0;

  int64_t size() const;
};

struct Linear {
  int weight = -1;
  int bias = -1;
};

struct LstmPlan {
  int units = 0;
  Linear input;
  int recurrent = -1;
};

// Turns one observation's tokens into features.
struct ReaderPlan {
  int observation = 0;
  int embedding = -1;
  LstmPlan lstm;
};

// Turns one entity table into features, and a key for each entity.
struct EncoderPlan {
  int observation = 0;
  int embedding = -1;
  Linear first;  // `first` and `second` are applied to each entity alone.
  Linear second;
  Linear summary;  // Applied to the keys' mean and maximum.
};

inline constexpr int kLstmUnits = 256;
inline constexpr int kEmbeddingWidth = 20;
inline constexpr int kReaderUnits = 64;
inline constexpr int kTypeWidth = 16;
inline constexpr int kEntityUnits = 64;
inline constexpr int kSummaryUnits = 128;
// Each entity raises or lowers the cells of a grid around it, by Gaussian bumps of these widths.
inline constexpr std::array<float, 2> kBumpCells = {1, 4};

// Neighbouring features of the core's output.
struct FeatureRange {
  int first = 0;
  int count = 0;
};

// How many outputs of the policy layer a head has: its queries first, if it points.
int PolicyOutputs(const Spec& spec, const HeadSpec& head);

// The torsos' features, the readers', the encoders', then the last reward and action, make the
// core's input. The core is an LSTM or nothing. The policy and value layers are linear. With
// value torsos, the value layer reads their features and then the `shared_features`.
struct Plan {
  Spec spec;
  ModelOptions options;
  std::vector<TorsoPlan> torsos;
  std::vector<ReaderPlan> readers;
  std::vector<EncoderPlan> encoders;
  int core_input = 0;
  LstmPlan lstm;
  Linear policy;
  std::vector<TorsoPlan> value_torsos;
  std::vector<FeatureRange> shared_features;
  Linear value;
  int value_mean = -1;  // With PopArt, the statistics of each level's returns.
  int value_variance = -1;

  std::vector<ParameterInfo> parameters;
  // Where the roles end in the flat buffer. Parameters start at multiples of 16 floats.
  int64_t matrices_size = 0;
  int64_t trained_size = 0;
  int64_t total_size = 0;

  // The LSTM's hidden state, then its cell.
  int state_size() const { return options.use_lstm ? 2 * kLstmUnits : 0; }
};

absl::StatusOr<Plan> MakePlan(const Spec& spec, const ModelOptions& options);

// What one agent step costs. A multiply-add is two operations.
struct Cost {
  double forward_flops = 0;
  double backward_flops = 0;
  double acting_flops = 0;  // The forward pass without the value.
  int64_t activations = 0;  // Elements of all tensors of a forward pass.
};
Cost CostOf(const Plan& plan);

// Added to an input's variance before its root is taken.
float VarianceFloor(const ObservationSpec& observation);
// What an input is divided by when it is not normalised.
float InputRange(const ObservationSpec& observation);

}  // namespace springbok
