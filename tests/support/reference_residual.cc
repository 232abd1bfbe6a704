#include "tests/support/reference_residual.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/max_pool2d_with_indices.h>
#include <ATen/ops/zeros.h>

#include "model/tensors.h"

namespace springbok {
namespace {

constexpr std::array<int64_t, 2> kOnePixel = {1, 1};

// [count, channels, height, width]
template <typename T>
at::Tensor ImagesAt(const T* data, const kernels::Images& images, int channels) {
  return Borrow(data, {images.count, images.height, images.width, channels}).permute({0, 3, 1, 2});
}

at::Tensor HalvesAt(const uint16_t* data, const kernels::Images& images, int channels) {
  return ImagesAt(reinterpret_cast<const at::BFloat16*>(data), images, channels);
}

at::Tensor ConvolutionInput(const kernels::Conv3x3Input& input) {
  const at::Tensor in = HalvesAt(input.in, input.images, input.in_channels).to(at::kFloat);
  return input.relu ? in.relu() : in;
}

void ConvolveByTorch(const kernels::Conv3x3Args& args) {
  const auto& [images, in_channels, out_channels, unused, relu] = args.input;
  const at::Tensor in = ConvolutionInput(args.input);
  const auto weights = [&](int outputs, int inputs) {
    return HalvesAt(args.weights, {outputs, 3, 3}, inputs).to(at::kFloat);
  };
  at::Tensor out =
      args.transposed
          ? at::conv_transpose2d(in, weights(in_channels, out_channels), {}, kOnePixel, kOnePixel)
          : at::conv2d(in, weights(out_channels, in_channels), {}, kOnePixel, kOnePixel);
  if (args.bias != nullptr) out.add_(Borrow(args.bias, {out_channels, 1, 1}));
  if (args.gate != nullptr) out.mul_(HalvesAt(args.gate, images, out_channels).gt(0));
  if (args.skip != nullptr) out.add_(HalvesAt(args.skip, images, out_channels));
  HalvesAt(args.out, images, out_channels).copy_(args.relu ? out.relu() : out);
}

void GradientsByTorch(const kernels::Conv3x3GradientArgs& args) {
  const kernels::Conv3x3Input& input = args.input;
  const at::Tensor out = ImagesAt(args.d_weights, {input.out_channels, 3, 3}, input.in_channels);
  const auto [unused, d_weights, d_bias] = at::convolution_backward(
      HalvesAt(args.d_out, input.images, input.out_channels).to(at::kFloat),
      ConvolutionInput(input), at::zeros(out.sizes()), at::IntArrayRef{out.size(0)}, kOnePixel,
      kOnePixel, kOnePixel, /*transposed=*/false, {0, 0}, /*groups=*/1, {false, true, true});
  out.copy_(d_weights);
  Borrow(args.d_bias, d_bias.sizes()).copy_(d_bias);
}

kernels::Images Pooled(const kernels::Images& images) {
  return {images.count, (images.height + 1) / 2, (images.width + 1) / 2};
}

// The first row, or column, of each window.
at::Tensor WindowStarts(int pooled) { return at::arange(pooled).mul(2).sub(1); }

void PoolByTorch(const kernels::MaxPoolArgs& args) {
  const kernels::Images pooled = Pooled(args.images);
  const auto [largest, places] = at::max_pool2d_with_indices(
      HalvesAt(args.in, args.images, args.channels).to(at::kFloat), 3, 2, 1);
  HalvesAt(args.out, pooled, args.channels).copy_(largest);
  if (args.choices == nullptr) return;
  const at::Tensor rows =
      places.floor_divide(args.images.width).sub(WindowStarts(pooled.height).unsqueeze(1));
  const at::Tensor columns = places.remainder(args.images.width).sub(WindowStarts(pooled.width));
  ImagesAt(args.choices, pooled, args.channels).copy_(rows.mul(3).add(columns));
}

void UnpoolByTorch(const kernels::MaxPoolArgs& args) {
  const kernels::Images pooled = Pooled(args.images);
  const at::Tensor choices = ImagesAt(args.choices, pooled, args.channels).to(at::kLong);
  const at::Tensor rows = choices.floor_divide(3).add(WindowStarts(pooled.height).unsqueeze(1));
  const at::Tensor columns = choices.remainder(3).add(WindowStarts(pooled.width));
  const at::Tensor out = HalvesAt(args.out, args.images, args.channels);
  const at::Tensor sums = at::zeros(out.sizes());
  sums.flatten(2).scatter_add_(2, rows.mul(args.images.width).add(columns).flatten(2),
                               HalvesAt(args.in, pooled, args.channels).to(at::kFloat).flatten(2));
  out.copy_(sums);
}

}  // namespace

const kernels::ResidualKernels& ReferenceResidualKernels() {
  static constexpr kernels::ResidualKernels kKernels = {ConvolveByTorch, GradientsByTorch,
                                                        PoolByTorch, UnpoolByTorch};
  return kKernels;
}

}  // namespace springbok
