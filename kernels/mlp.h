// A small dense network and its gradients on the CPU. A few rows at a time pass through all its
// layers and heads while they are in the cache.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace springbok::kernels {

enum class Activation { kRelu, kTanh, kElu };

struct MlpShape {
  std::vector<int> sizes;  // Of the input, and then of each layer's output.
  Activation activation = Activation::kRelu;
  bool bfloat16 = false;    // The input, the layers' weights and their outputs. Sums are float32.
  int extras = 0;           // Features that the heads read after the last layer's.
  std::vector<int> heads;   // The outputs of each. A head is linear, and always float32.
  bool layer_norm = false;  // In each layer, before its activation.
};

// Of one layer or head: [outputs][inputs], and [outputs].
struct DenseWeights {
  const void* weights = nullptr;
  const float* bias = nullptr;
  const float* norm_weight = nullptr;  // [outputs], of a layer that has a layer norm.
  const float* norm_bias = nullptr;
};

struct DenseGradients {
  float* weights = nullptr;
  float* bias = nullptr;
  float* norm_weight = nullptr;
  float* norm_bias = nullptr;
};

// A row's results do not depend on the other rows. Used by one thread at a time.
class Mlp {
 public:
  virtual ~Mlp() = default;

  // Copies those of the layers, and then of the heads. Must come first.
  virtual void SetWeights(std::span<const DenseWeights> weights) = 0;
  // `outputs` has [rows][outputs] for each of the first heads; the others are skipped. With
  // `training`, keeps what Backward needs. Other passes may come in between.
  virtual void Forward(int64_t rows, const void* input, const float* extras, bool training,
                       std::span<float* const> outputs) = 0;
  // Takes every head's gradient for the first rows of the last training pass.
  virtual void Backward(int64_t rows, std::span<const float* const> d_outputs) = 0;
  // Adds what the last Backward found to these, which are in SetWeights' order.
  virtual void AddGradientsTo(std::span<const DenseGradients> gradients) const = 0;
};

// In bfloat16 the result is correct on any processor, but fast only with HasFastBfloat16Mlp.
std::unique_ptr<Mlp> MakeMlp(const MlpShape& shape);
bool HasFastBfloat16Mlp();

}  // namespace springbok::kernels
