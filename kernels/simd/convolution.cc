#include "kernels/convolution.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

// Unlike the other kernels, this one is also compiled for the first Highway target that has
// bfloat16 dot products.
#define HWY_DISABLED_TARGETS                                                              \
  (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL | HWY_AVX3_SPR | \
   HWY_AVX10_2)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/convolution.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::HWY_NAMESPACE {
namespace {

#include "kernels/simd/tile-inl.h"

// Pixels in a tile that is N vectors wide: enough sums to hide the instruction's latency.
template <int N>
constexpr int kTilePixels = N == 1 ? 12 : 7;
constexpr int kMostTileRows = 16;

// A patch of the padded input is `kernel` runs of kernel * channels neighbouring numbers, so no
// pass has to gather patches into a matrix. Each pass pairs the numbers that it sums over:
// neighbours in a run going forward, neighbouring filters for the input's gradient, and two images
// for the weights'.
class DirectConvolution final : public Convolution {
 public:
  explicit DirectConvolution(const ConvolutionShape& shape)
      : shape_(shape),
        filters_(shape.filters),
        run_(int64_t{shape.kernel} * shape.channels),
        in_line_(int64_t{shape.width} * shape.channels),
        line_(int64_t{shape.width + 2 * shape.padding} * shape.channels),
        pixels_(int64_t{shape.out_height()} * shape.out_width()),
        weights_(filters_ * shape.kernel * run_),
        bias_(filters_) {
    for (int64_t i = 0; i < pixels_ + kMostTileRows; ++i) {
      const int64_t pixel = std::min(i, pixels_ - 1);
      origins_.push_back(shape.stride * (pixel / shape.out_width() * line_ +
                                         pixel % shape.out_width() * shape.channels));
    }
  }

  void SetWeights(const uint16_t* weights, const float* bias) override {
    std::copy_n(weights, weights_.size(), weights_.begin());
    std::copy_n(bias, bias_.size(), bias_.begin());
    forward_weights_.clear();
    backward_weights_.clear();
  }

  void Forward(int64_t rows, const uint16_t* in, const uint16_t* skip, bool relu,
               uint16_t* out) override {
    const auto forward = IsWide(filters_) ? &DirectConvolution::ForwardImage<2>
                                          : &DirectConvolution::ForwardImage<1>;
    for (int64_t row = 0; row < rows; ++row) {
      (this->*forward)(Padded(in + row * in_size()), skip ? skip + row * out_size() : nullptr, relu,
                       out + row * out_size());
    }
  }

  void BackwardData(int64_t rows, const uint16_t* d_out, uint16_t* d_in) override {
    for (int64_t row = 0; row < rows; ++row, d_out += out_size()) {
      d_padded_.assign(padded_size(), 0);
      IsWide(run_) ? ScatterImage<2>(d_out) : ScatterImage<1>(d_out);
      for (int y = 0; y < shape_.height; ++y, d_in += in_line_) {
        const float* sums = &d_padded_[LineStart(y)];
        for (int64_t i = 0; i < in_line_; i += kLanes) {
          StoreRounded(hn::LoadU(Floats(), sums + i), d_in + i);
        }
      }
    }
  }

  void BackwardWeights(int64_t rows, const uint16_t* in, const uint16_t* d_out) override {
    d_weights_.resize(shape_.kernel * summed_run() * filters_);
    d_bias_.resize(filters_);
    for (int64_t row = 0; row < rows; row += 2) {
      const bool alone = row + 1 == rows;
      PairInputs(in + row * in_size(), alone ? 0 : in_size());
      PairGradients(d_out + row * out_size(), alone);
      if (IsWide(filters_)) {
        SumOverPixels<8, 2>();
      } else {
        run_ % 16 == 0 ? SumOverPixels<16, 1>() : SumOverPixels<12, 1>();
      }
    }
  }

  void Flush(float* d_weights, float* d_bias) override {
    if (d_weights_.empty()) return;
    for (int64_t filter = 0; filter < filters_; ++filter) {
      d_bias[filter] += d_bias_[filter];
      for (int64_t y = 0; y < shape_.kernel; ++y) {
        const float* sums = &d_weights_[y * summed_run() * filters_ + filter];
        for (int64_t i = 0; i < run_; ++i) *d_weights++ += sums[i * filters_];
      }
    }
    d_weights_.clear();
    d_bias_.clear();
  }

 private:
  static bool IsWide(int64_t columns) { return columns % (2 * kLanes) == 0; }
  int64_t in_size() const { return shape_.height * in_line_; }
  int64_t out_size() const { return pixels_ * filters_; }
  // The padded input's size, with room for a tile to read past the end of a run. What it reads
  // there goes into unused sums, or is multiplied by weights of 0.
  int64_t padded_size() const {
    return (shape_.height + 2 * shape_.padding) * line_ + kMostTileRows;
  }
  int64_t summed_run() const { return run_ + kMostTileRows; }
  int64_t LineStart(int y) const {
    return (y + shape_.padding) * line_ + int64_t{shape_.padding} * shape_.channels;
  }
  uint32_t Weight(int64_t filter, int64_t y, int64_t i) const {
    return i < run_ ? weights_[(filter * shape_.kernel + y) * run_ + i] : 0;
  }

  const uint16_t* Padded(const uint16_t* image) {
    if (shape_.padding == 0 && run_ % 2 == 0) return image;
    padded_.resize(padded_size());
    for (int y = 0; y < shape_.height; ++y) {
      std::copy_n(image + y * in_line_, in_line_, &padded_[LineStart(y)]);
    }
    return padded_.data();
  }

  // Packs the weights in the order in which tiles of this many columns read them.
  void PackForward(int64_t columns) {
    for (int64_t first = 0; first < filters_; first += columns) {
      for (int64_t y = 0; y < shape_.kernel; ++y) {
        for (int64_t i = 0; i < run_; i += 2) {
          for (int64_t filter = first; filter < first + columns; ++filter) {
            forward_weights_.push_back(Weight(filter, y, i) | Weight(filter, y, i + 1) << 16);
          }
        }
      }
    }
  }

  void PackBackward(int64_t columns) {
    for (int64_t y = 0; y < shape_.kernel; ++y) {
      for (int64_t first = 0; first < run_; first += columns) {
        for (int64_t filter = 0; filter < filters_; filter += 2) {
          for (int64_t i = first; i < first + columns; ++i) {
            backward_weights_.push_back(Weight(filter, y, i) | Weight(filter + 1, y, i) << 16);
          }
        }
      }
    }
  }

  template <int N>
  void ForwardImage(const uint16_t* image, const uint16_t* skip, bool relu, uint16_t* out) {
    constexpr int kPixels = kTilePixels<N>;
    if (forward_weights_.empty()) PackForward(N * kLanes);
    const Walk walk = {shape_.kernel, (run_ + 1) / 2, line_, 2, N * kLanes};
    const int64_t filters = filters_;
    const int64_t pixels = pixels_;
    for (int64_t filter = 0; filter < filters; filter += N * kLanes) {
      const uint32_t* weights = &forward_weights_[filter * walk.lines * walk.steps];
      const float* bias = &bias_[filter];
      for (int64_t pixel = 0; pixel < pixels; pixel += kPixels) {
        std::array<const uint16_t*, kPixels> patches;
        for (int m = 0; m < kPixels; ++m) patches[m] = image + origins_[pixel + m];
        MultiplyTile<kPixels, N>(patches, weights, walk, [&](int m, int n, F x) HWY_ATTR {
          if (pixel + m >= pixels) return;
          const int64_t at = (pixel + m) * filters + filter + n * kLanes;
          x += hn::LoadU(Floats(), bias + n * kLanes);
          if (skip) x += hn::BitCast(Floats(), hn::ShiftLeft<16>(LoadLowHalves(skip + at)));
          StoreRounded(relu ? hn::IfThenZeroElse(x < hn::Zero(Floats()), x) : x, out + at);
        });
      }
    }
  }

  // Adds each output's gradient, times the weights, to its patch.
  template <int N>
  void ScatterImage(const uint16_t* d_out) {
    constexpr int kPixels = kTilePixels<N>;
    if (backward_weights_.empty()) PackBackward(N * kLanes);
    const Walk walk = {1, filters_ / 2, 0, 2, N * kLanes};
    const int64_t pixels = pixels_;
    for (int64_t pixel = 0; pixel < pixels; pixel += kPixels) {
      std::array<const uint16_t*, kPixels> gradients;
      for (int m = 0; m < kPixels; ++m) {
        gradients[m] = d_out + std::min(pixel + m, pixels - 1) * filters_;
      }
      const int64_t* origins = &origins_[pixel];
      const uint32_t* weights = backward_weights_.data();
      for (int64_t y = 0; y < shape_.kernel; ++y) {
        for (int64_t i = 0; i < run_; i += N * kLanes, weights += walk.steps * walk.b_step) {
          float* sums = &d_padded_[y * line_ + i];
          MultiplyTile<kPixels, N>(gradients, weights, walk, [&](int m, int n, F x) HWY_ATTR {
            if (pixel + m < pixels) AddTo(sums + origins[m] + n * kLanes, x);
          });
        }
      }
    }
  }

  void PairInputs(const uint16_t* image, int64_t to_second) {
    paired_inputs_.resize(padded_size());
    const int64_t size = in_line_;
    for (int y = 0; y < shape_.height; ++y, image += size) {
      uint32_t* line = &paired_inputs_[LineStart(y)];
      int64_t i = 0;
      for (; i + kLanes <= size; i += kLanes) {
        hn::StoreU(Pair(image + i, image + to_second + i), Words(), line + i);
      }
      hn::StoreN(Pair(image + i, image + to_second + i, size - i), Words(), line + i, size - i);
    }
  }

  // Interleaves the output gradients of two images, or with `alone` those of one image and zeros.
  // Also sums the bias's gradient.
  void PairGradients(const uint16_t* d_out, bool alone) {
    paired_gradients_.resize(out_size());
    uint32_t* paired = paired_gradients_.data();
    const W ones = hn::Set(Words(), kPairOfOnes);
    const int64_t size = out_size();
    const int64_t filters = filters_;
    for (int64_t filter = 0; filter < filters; filter += kLanes) {
      F sum = hn::Zero(Floats());
      for (int64_t i = filter; i < size; i += filters) {
        const W pair = alone ? LoadLowHalves(d_out + i) : Pair(d_out + i, d_out + size + i);
        hn::StoreU(pair, Words(), paired + i);
        sum += AddPairProducts(pair, ones, hn::Zero(Floats()));
      }
      AddTo(&d_bias_[filter], sum);
    }
  }

  template <int M, int N>
  void SumOverPixels() {
    const int64_t filters = filters_;
    const Walk walk = {shape_.out_height(), shape_.out_width(), 2 * line_ * shape_.stride,
                       int64_t{2} * shape_.channels * shape_.stride, filters};
    for (int64_t filter = 0; filter < filters; filter += N * kLanes) {
      for (int64_t y = 0; y < shape_.kernel; ++y) {
        for (int64_t i = 0; i < run_; i += M) {
          const uint32_t* first = &paired_inputs_[y * line_ + i];
          std::array<const uint16_t*, M> inputs;
          for (int m = 0; m < M; ++m) inputs[m] = reinterpret_cast<const uint16_t*>(first + m);
          float* sums = &d_weights_[(y * summed_run() + i) * filters + filter];
          MultiplyTile<M, N>(inputs, &paired_gradients_[filter], walk,
                             [&](int m, int n, F x)
                                 HWY_ATTR { AddTo(sums + m * filters + n * kLanes, x); });
        }
      }
    }
  }

  ConvolutionShape shape_;
  int64_t filters_;
  int64_t run_;
  int64_t in_line_;  // Numbers in a line of the input.
  int64_t line_;     // Numbers in a line of the padded input.
  int64_t pixels_;   // Pixels of the output.
  // Where each output pixel's patch starts. The last is repeated to fill a tile.
  std::vector<int64_t> origins_;
  std::vector<uint16_t> weights_;
  std::vector<float> bias_;
  // The weights for the forward and the backward pass, each packed at first use.
  hwy::AlignedVector<uint32_t> forward_weights_;
  hwy::AlignedVector<uint32_t> backward_weights_;
  hwy::AlignedVector<uint16_t> padded_;
  hwy::AlignedVector<float> d_padded_;
  hwy::AlignedVector<uint32_t> paired_inputs_;
  hwy::AlignedVector<uint32_t> paired_gradients_;
  hwy::AlignedVector<float> d_weights_;  // [kernel][summed run][filters]
  hwy::AlignedVector<float> d_bias_;
};

std::unique_ptr<Convolution> MakeForTarget(const ConvolutionShape& shape) {
  return std::make_unique<DirectConvolution>(shape);
}

bool TargetHasDotProducts() { return HWY_NATIVE_DOT_BF16 != 0; }

}  // namespace
}  // namespace springbok::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels {

HWY_EXPORT(MakeForTarget);
std::unique_ptr<Convolution> MakeConvolution(const ConvolutionShape& shape) {
  return HWY_DYNAMIC_DISPATCH(MakeForTarget)(shape);
}

HWY_EXPORT(TargetHasDotProducts);
bool HasFastConvolution() { return HWY_DYNAMIC_DISPATCH(TargetHasDotProducts)(); }

}  // namespace springbok::kernels
#endif
