#include "kernels/mlp.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

// Unlike most kernels, this one is also compiled for the targets that have bfloat16 dot products.
#define HWY_DISABLED_TARGETS \
  (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX10_2)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/mlp.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::HWY_NAMESPACE {
namespace {

#include "kernels/simd/tile-inl.h"

#include "kernels/simd/dense-inl.h"

#include "kernels/simd/layer_norm-inl.h"

// All heads as one float32 layer. It has few outputs, so its vectors run along the features.
class Heads {
 public:
  explicit Heads(const MlpShape& shape)
      : sizes_(shape.heads),
        units_(shape.sizes.back()),
        extras_(shape.extras),
        outputs_(std::accumulate(sizes_.begin(), sizes_.end(), 0)),
        weights_(outputs_, inputs()),
        bias_(outputs_),
        features_(kChunkRows, inputs()),
        d_outputs_(kChunkRows, outputs_, kTileRows),
        d_weights_(outputs_, inputs()),
        d_bias_(outputs_) {}

  void SetWeights(std::span<const DenseWeights> heads) {
    ForEachOutput(heads.size(), [&](size_t head, int64_t own, int64_t output) {
      std::copy_n(static_cast<const float*>(heads[head].weights) + own * inputs(), inputs(),
                  weights_[output]);
      bias_[output] = heads[head].bias[own];
    });
  }

  template <typename T>
  void SetFeatures(int64_t rows, const T* units, int64_t stride, const float* extras) {
    const int64_t count = units_;
    for (int64_t row = 0; row < rows; ++row, units += stride, extras += extras_) {
      float* to = features_[row];
      for (int64_t i = 0; i < count; i += kLanes) StoreNumbers(LoadNumbers(units + i), to + i);
      for (int64_t i = 0; i < extras_; i += kLanes) {
        const size_t left = extras_ - i;
        hn::StoreN(hn::LoadN(Floats(), extras + i, left), Floats(), to + count + i, left);
      }
    }
  }

  // For the rows from `first` on, whose features have been set.
  void Forward(int64_t first, int64_t rows, std::span<float* const> outputs) const {
    ForEachOutput(outputs.size(), [&](size_t head, int64_t own, int64_t output) HWY_ATTR {
      const int64_t stride = sizes_[head];
      float* to = outputs[head] + first * stride + own;
      for (int64_t row = 0; row < rows; row += kTileRows) {
        const std::array<float, kTileRows> sums = Dots(row, weights_[output]);
        for (int m = 0; m < kTileRows && row + m < rows; ++m)
          to[(row + m) * stride] = sums[m] + bias_[output];
      }
    });
  }

  void ClearGradients() {
    d_weights_.Clear();
    std::ranges::fill(d_bias_, 0.0F);
  }

  // Adds to the heads' own gradients, and returns that of the units. It is 0 in the rows that fill
  // the last tile.
  Product Backward(int64_t first, int64_t rows, std::span<const float* const> d_outputs) {
    if (rows < kChunkRows) d_outputs_.Clear();
    ForEachOutput(d_outputs.size(), [&](size_t head, int64_t own, int64_t output) {
      const int64_t stride = sizes_[head];
      const float* from = d_outputs[head] + first * stride + own;
      float sum = 0;
      for (int64_t row = 0; row < rows; ++row) sum += d_outputs_[row][output] = from[row * stride];
      d_bias_[output] += sum;
    });
    AddOuterProducts<float>(d_outputs_[0], d_outputs_.stride(), outputs_, features_[0],
                            features_.stride(), rows, d_weights_);
    return {rows, units_,      outputs_,     d_outputs_[0],    d_outputs_.stride(),
            1,    weights_[0], kTileColumns, weights_.stride()};
  }

  void AddGradientsTo(std::span<const DenseGradients> heads) const {
    ForEachOutput(heads.size(), [&](size_t head, int64_t own, int64_t output) {
      float* to = heads[head].weights + own * inputs();
      for (int64_t i = 0; i < inputs(); ++i) to[i] += d_weights_[output][i];
      heads[head].bias[own] += d_bias_[output];
    });
  }

 private:
  int64_t inputs() const { return units_ + extras_; }

  // Calls visit(head, the output's number in its head, its number among all).
  template <typename Visit>
  void ForEachOutput(size_t heads, const Visit& visit) const {
    int64_t output = 0;
    for (size_t head = 0; head < heads; ++head) {
      for (int64_t own = 0; own < sizes_[head]; ++own) visit(head, own, output++);
    }
  }

  HWY_INLINE std::array<float, kTileRows> Dots(int64_t row, const float* weights) const {
    std::array<F, kTileRows> sums;
    sums.fill(hn::Zero(Floats()));
    for (int64_t i = 0; i < inputs(); i += kLanes) {
      const F weight = LoadNumbers(weights + i);
      for (int m = 0; m < kTileRows; ++m)
        sums[m] = hn::MulAdd(LoadNumbers(features_[row + m] + i), weight, sums[m]);
    }
    std::array<float, kTileRows> totals;
    for (int m = 0; m < kTileRows; ++m) totals[m] = hn::ReduceSum(Floats(), sums[m]);
    return totals;
  }

  std::vector<int> sizes_;
  int64_t units_;
  int64_t extras_;
  int64_t outputs_;
  Matrix<float> weights_;
  std::vector<float> bias_;
  Matrix<float> features_;
  Matrix<float> d_outputs_;
  Matrix<float> d_weights_;
  std::vector<float> d_bias_;
};

template <typename T, Activation kKind>
class FusedMlp final : public Mlp {
 public:
  explicit FusedMlp(const MlpShape& shape)
      : inputs_(shape.sizes[0]), extras_(shape.extras), heads_(shape) {
    for (size_t i = 0; i < shape.sizes.size(); ++i) {
      scratch_.emplace_back(kChunkRows, shape.sizes[i], i == 0 ? kLanes : kTileColumns);
      if (i == 0) continue;
      layers_.emplace_back(shape.sizes[i - 1], shape.sizes[i]);
      if (!shape.layer_norm) continue;
      norms_.emplace_back(shape.sizes[i]);
      scratch_normalized_.emplace_back(shape.sizes[i]);
    }
  }

  void SetWeights(std::span<const DenseWeights> weights) override {
    for (size_t i = 0; i < layers_.size(); ++i) layers_[i].SetWeights(weights[i]);
    for (size_t i = 0; i < norms_.size(); ++i) norms_[i].SetWeights(weights[i]);
    heads_.SetWeights(weights.subspan(layers_.size()));
  }

  void Forward(int64_t rows, const void* input, const float* extras, bool training,
               std::span<float* const> outputs) override {
    if (training) {
      if (kept_.empty()) kept_ = scratch_;
      for (Matrix<T>& tensor : kept_) tensor.Reserve(rows + kChunkRows);  // For prefetches.
      if (kept_normalized_.empty()) kept_normalized_ = scratch_normalized_;
      for (NormalizedRows& normalized : kept_normalized_) normalized.Reserve(rows);
      kept_extras_.assign(extras, extras + rows * extras_);
    }
    std::vector<Matrix<T>>& tensors = training ? kept_ : scratch_;
    std::vector<NormalizedRows>& normalized = training ? kept_normalized_ : scratch_normalized_;
    for (int64_t first = 0; first < rows; first += kChunkRows) {
      const int64_t count = std::min(kChunkRows, rows - first);
      const int64_t at = training ? first : 0;
      CopyInput(static_cast<const T*>(input) + first * inputs_, count, tensors[0], at);
      for (size_t i = 0; i < layers_.size(); ++i) {
        const T* x = tensors[i][at];
        T* y = tensors[i + 1][at];
        if (norms_.empty()) {
          layers_[i].template Forward<kKind>(count, x, tensors[i].stride(), y);
        } else {
          layers_[i].Sum(count, x, tensors[i].stride(), normalized[i].numbers[at]);
          norms_[i].Forward<kKind>(RoundUp(count, kTileRows), normalized[i], at, y);
        }
      }
      heads_.SetFeatures(count, tensors.back()[at], tensors.back().stride(),
                         extras + first * extras_);
      heads_.Forward(first, count, outputs);
    }
  }

  void Backward(int64_t rows, std::span<const float* const> d_outputs) override {
    heads_.ClearGradients();
    for (DenseLayer<T>& layer : layers_) layer.ClearGradients();
    for (LayerNorm& norm : norms_) norm.ClearGradients();
    std::vector<Matrix<T>>& gradients = scratch_;
    for (int64_t first = 0; first < rows; first += kChunkRows) {
      const int64_t count = std::min(kChunkRows, rows - first);
      const T* units = kept_.back()[first];
      heads_.SetFeatures(count, units, kept_.back().stride(),
                         kept_extras_.data() + first * extras_);
      // Each product fetches what the next one will read. The last does so for the next chunk.
      const auto next = [&](size_t tensor, size_t after) {
        const bool alike = after > 0 && kept_[after].stride() == kept_[tensor].stride();
        return kept_[alike ? after : tensor][after < tensor && alike ? first : first + kChunkRows];
      };
      const size_t last = layers_.size();
      PassGradientBack<float, kKind>(heads_.Backward(first, count, d_outputs), units,
                                     gradients.back(), next(last, last - 1));
      for (size_t i = last; i-- > 0;) {
        if (!norms_.empty())
          norms_[i].Backward(count, kept_normalized_[i], first, gradients[i + 1][0]);
        const T* x = kept_[i][first];
        layers_[i].AddGradients(RoundUp(count, 2), x, kept_[i].stride(), gradients[i + 1]);
        if (i == 0) break;
        PassGradientBack<T, kKind>(layers_[i].Backward(count, gradients[i + 1]), x, gradients[i],
                                   next(i, i > 1 ? i - 1 : last));
      }
    }
  }

  void AddGradientsTo(std::span<const DenseGradients> gradients) const override {
    for (size_t i = 0; i < layers_.size(); ++i) layers_[i].AddGradientsTo(gradients[i]);
    for (size_t i = 0; i < norms_.size(); ++i) norms_[i].AddGradientsTo(gradients[i]);
    heads_.AddGradientsTo(gradients.subspan(layers_.size()));
  }

 private:
  // The rows that fill the last tile are 0, so that nothing of an earlier pass gets into a sum.
  void CopyInput(const T* from, int64_t rows, Matrix<T>& to, int64_t at) const {
    const hn::Rebind<T, Floats> numbers;
    const int64_t inputs = inputs_;
    for (int64_t row = 0; row < rows; ++row, from += inputs) {
      for (int64_t i = 0; i < inputs; i += kLanes)
        hn::StoreU(hn::LoadN(numbers, from + i, inputs - i), numbers, to[at + row] + i);
    }
    std::fill(to[at + rows], to[at + RoundUp(rows, kTileRows)], T{0});
  }

  int64_t inputs_;
  int64_t extras_;
  std::vector<DenseLayer<T>> layers_;
  std::vector<LayerNorm> norms_;  // One for each layer, or none.
  Heads heads_;
  // The input and each layer's output: for all rows of the last training pass, and for one chunk.
  // The backward pass has its gradients in the second.
  std::vector<Matrix<T>> kept_;
  std::vector<Matrix<T>> scratch_;
  std::vector<NormalizedRows> kept_normalized_;
  std::vector<NormalizedRows> scratch_normalized_;
  std::vector<float> kept_extras_;
};

template <typename T>
std::unique_ptr<Mlp> MakeOfNumbers(const MlpShape& shape) {
  if (shape.activation == Activation::kRelu)
    return std::make_unique<FusedMlp<T, Activation::kRelu>>(shape);
  if (shape.activation == Activation::kTanh)
    return std::make_unique<FusedMlp<T, Activation::kTanh>>(shape);
  return std::make_unique<FusedMlp<T, Activation::kElu>>(shape);
}

std::unique_ptr<Mlp> MakeMlpForTarget(const MlpShape& shape) {
  return shape.bfloat16 ? MakeOfNumbers<uint16_t>(shape) : MakeOfNumbers<float>(shape);
}

bool MlpTargetHasDotProducts() { return HWY_NATIVE_DOT_BF16 != 0; }

}  // namespace
}  // namespace springbok::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels {

HWY_EXPORT(MakeMlpForTarget);
std::unique_ptr<Mlp> MakeMlp(const MlpShape& shape) {
  return HWY_DYNAMIC_DISPATCH(MakeMlpForTarget)(shape);
}

HWY_EXPORT(MlpTargetHasDotProducts);
bool HasFastBfloat16Mlp() { return HWY_DYNAMIC_DISPATCH(MlpTargetHasDotProducts)(); }

}  // namespace springbok::kernels
#endif
