// The residual stacks' kernels against LibTorch. All numbers are small integers, so every sum is
// exact, and many are equal.
#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "common/random.h"
#include "tests/support/backends.h"
#include "tests/support/reference_residual.h"

namespace springbok::kernels {
namespace {

constexpr uint16_t kNanHalf = 0x7FFF;

class ResidualTest : public BackendTest {
 protected:
  uint16_t* DrawHalves(int64_t size) {
    auto* halves = Array<uint16_t>(size);
    for (uint16_t& half : std::span(halves, size))
      half = std::bit_cast<uint32_t>(static_cast<float>(random_.Below(7) - 3)) >> 16;
    return halves;
  }

  // Runs the kernel and the reference, each with its own arguments.
  template <typename Args>
  void RunBoth(void (*ResidualKernels::*kernel)(const Args&), const Args& got, const Args& want) {
    Run([&](const Backend& backend) { (backend.residual->*kernel)(got); });
    (ReferenceResidualKernels().*kernel)(want);
  }

  // Zeros of either sign count as equal.
  static testing::AssertionResult SameHalves(const uint16_t* got, const uint16_t* want,
                                             int64_t size) {
    const auto widened = [](uint32_t half) { return std::bit_cast<float>(half << 16); };
    std::vector<float> floats(size);
    std::vector<double> doubles(size);
    std::ranges::transform(got, got + size, floats.begin(), widened);
    std::ranges::transform(want, want + size, doubles.begin(), widened);
    return AllClose(floats.data(), doubles, 0);
  }

  // Every kind of tile, with images that straddle tiles, and the widest that there is room for. A
  // GPU also has time for more tiles than blocks.
  std::vector<Conv3x3Input> Inputs() {
    std::vector<Conv3x3Input> inputs = {
        {{3, 13, 15}, 4, 16},  {{2, 5, 7}, 3, 16},   {{2, 1, 9}, 12, 16},  {{3, 9, 1}, 1, 32},
        {{5, 11, 10}, 16, 16}, {{3, 9, 11}, 16, 32}, {{3, 9, 11}, 32, 16}, {{1, 3, 95}, 32, 32}};
    if (GetParam() == "Gpu") {
      inputs.insert(inputs.end(), {{{30, 84, 84}, 4, 16},
                                   {{3, 72, 190}, 3, 16},
                                   {{120, 42, 42}, 16, 16},
                                   {{60, 42, 42}, 16, 32},
                                   {{40, 42, 42}, 32, 16},
                                   {{160, 21, 21}, 32, 32}});
    }
    for (Conv3x3Input& input : inputs) {
      input.in = DrawHalves(PixelsOf(input.images) * input.in_channels);
      input.relu = input.in_channels == input.out_channels;
    }
    return inputs;
  }

  static int64_t PixelsOf(const Images& images) {
    return images.count * images.height * images.width;
  }

  Random random_{1};
};

TEST_P(ResidualTest, ConvolutionsAreExactInBothDirections) {
  for (const Conv3x3Input& input : Inputs()) {
    SCOPED_TRACE(testing::Message() << input.in_channels << " to " << input.out_channels);
    ASSERT_TRUE(Conv3x3Takes(input.images.width, input.in_channels, input.out_channels));
    const int64_t size = PixelsOf(input.images) * input.out_channels;
    std::vector<float> bias(input.out_channels);
    for (float& value : bias) value = static_cast<float>(random_.Below(9) - 4);
    const uint16_t* weights = DrawHalves(int64_t{9} * input.in_channels * input.out_channels);
    std::vector<Conv3x3Args> cases = {
        {.input = input, .weights = weights, .bias = Copy(bias), .relu = input.relu}};
    if (input.in_channels % 16 == 0) {
      cases.push_back({.input = input,
                       .weights = weights,
                       .transposed = true,
                       .gate = DrawHalves(size),
                       .skip = DrawHalves(size)});
    }
    for (Conv3x3Args want : cases) {
      Conv3x3Args got = want;
      got.out = Array(size, kNanHalf);
      want.out = Array(size, kNanHalf);
      RunBoth(&ResidualKernels::convolve, got, want);
      EXPECT_TRUE(SameHalves(got.out, want.out, size)) << "transposed: " << want.transposed;
    }
  }
}

TEST_P(ResidualTest, GradientsOfWeightsAreExact) {
  for (const Conv3x3Input& input : Inputs()) {
    SCOPED_TRACE(testing::Message() << input.in_channels << " to " << input.out_channels);
    const size_t weights = size_t{9} * input.in_channels * input.out_channels;
    const size_t size = weights + input.out_channels;
    const uint16_t* d_out = DrawHalves(PixelsOf(input.images) * input.out_channels);
    auto* got = Array<float>(size, NAN);
    auto* want = Array<float>(size, NAN);
    RunBoth(&ResidualKernels::convolution_gradients,
            {input, d_out, got, got + weights, Array<float>(kConv3x3PartialSums * size, NAN)},
            {input, d_out, want, want + weights});
    EXPECT_TRUE(AllClose(got, {want, want + size}, 0));
  }
}

TEST_P(ResidualTest, PoolingTakesTheFirstOfTheLargestAndReturnsItsGradientThere) {
  for (const auto& [images, channels] : {std::pair<Images, int>{{2, 84, 84}, 16},
                                         {{3, 21, 11}, 32},
                                         {{2, 6, 1}, 8},
                                         {{1, 1, 1}, 16}}) {
    const int64_t size = PixelsOf(images) * channels;
    const int64_t pooled =
        PixelsOf({images.count, (images.height + 1) / 2, (images.width + 1) / 2}) * channels;
    const uint16_t* in = DrawHalves(size);
    MaxPoolArgs got = {images, channels, in, Array(pooled, kNanHalf), Array<uint8_t>(pooled, 9)};
    MaxPoolArgs want = {images, channels, in, Array(pooled, kNanHalf), Array<uint8_t>(pooled, 9)};
    RunBoth(&ResidualKernels::pool_forward, got, want);
    EXPECT_TRUE(SameHalves(got.out, want.out, pooled));
    EXPECT_TRUE(std::equal(got.choices, got.choices + pooled, want.choices));

    got.in = want.in = DrawHalves(pooled);
    got.out = Array(size, kNanHalf);
    want.out = Array(size, kNanHalf);
    RunBoth(&ResidualKernels::pool_backward, got, want);
    EXPECT_TRUE(SameHalves(got.out, want.out, size));
  }
}

INSTANTIATE_TEST_SUITE_P(, ResidualTest, testing::Values("CudaShim", "Gpu"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace springbok::kernels
