// The convolution against its definition. All numbers are small integers, so every sum is exact.
#include "kernels/convolution.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <bit>

#include "common/random.h"
#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

using Floats = std::vector<float>;
using Halves = std::vector<uint16_t>;

Floats Draw(int size, Random& random) {
  Floats values(size);
  for (float& x : values) x = static_cast<float>(random.Below(15) - 7);
  return values;
}

Halves Rounded(const Floats& values) {
  Halves halves;
  for (const float x : values) {
    halves.push_back(std::bit_cast<uint32_t>(static_cast<float>(RoundToBfloat16(x))) >> 16);
  }
  return halves;
}

struct Case {
  Case(const ConvolutionShape& s, int rows) {
    Random random(rows);
    const int pixels = s.out_height() * s.out_width();
    const int patch = s.kernel * s.kernel * s.channels;
    in = Draw(rows * s.height * s.width * s.channels, random);
    weights = Draw(s.filters * patch, random);
    bias = Draw(s.filters, random);
    d_out = Draw(rows * pixels * s.filters, random);
    d_in.resize(in.size());
    d_weights.resize(weights.size());
    d_bias.resize(bias.size());
    for (int o = 0; o < std::ssize(d_out); ++o) {
      const int filter = o % s.filters, pixel = o / s.filters % pixels,
                row = o / s.filters / pixels;
      out.push_back(bias[filter]);
      d_bias[filter] += d_out[o];
      for (int k = 0; k < patch; ++k) {
        const int y = pixel / s.out_width() * s.stride - s.padding + k / s.channels / s.kernel;
        const int x = pixel % s.out_width() * s.stride - s.padding + k / s.channels % s.kernel;
        if (y < 0 || y >= s.height || x < 0 || x >= s.width) continue;
        const int i = ((row * s.height + y) * s.width + x) * s.channels + k % s.channels;
        const int w = filter * patch + k;
        out[o] += in[i] * weights[w];
        d_in[i] += d_out[o] * weights[w];
        d_weights[w] += d_out[o] * in[i];
      }
    }
  }

  Floats in, weights, bias, out;
  Floats d_in, d_weights, d_bias, d_out;
};

void Check(Convolution& convolution, const Case& want, int rows, bool data_gradient) {
  const Halves in = Rounded(want.in);
  const Halves d_out = Rounded(want.d_out);
  convolution.SetWeights(Rounded(want.weights).data(), want.bias.data());

  Halves out(want.out.size(), 0xFFFF);
  convolution.Forward(rows, in.data(), nullptr, false, out.data());
  EXPECT_EQ(out, Rounded(want.out));
  Floats residual = want.out;
  for (size_t i = 0; i < out.size(); ++i) residual[i] = std::max(want.out[i] + want.d_out[i], 0.0F);
  convolution.Forward(rows, in.data(), d_out.data(), true, out.data());
  EXPECT_EQ(out, Rounded(residual));

  // The first image alone, and then the others.
  Floats d_weights(want.d_weights.size());
  Floats d_bias(want.d_bias.size());
  convolution.BackwardWeights(1, in.data(), d_out.data());
  convolution.BackwardWeights(rows - 1, in.data() + in.size() / rows,
                              d_out.data() + d_out.size() / rows);
  for (int i = 0; i < 2; ++i) convolution.Flush(d_weights.data(), d_bias.data());
  EXPECT_EQ(d_weights, want.d_weights);
  EXPECT_EQ(d_bias, want.d_bias);

  if (!data_gradient) return;
  Halves d_in(in.size(), 0xFFFF);
  convolution.BackwardData(rows, d_out.data(), d_in.data());
  EXPECT_EQ(d_in, Rounded(want.d_in));
}

TEST(ConvolutionTest, AllThreePassesAreExactOnEveryTarget) {
  // The kernels and strides of all models, on images that leave ragged tiles and unused margins.
  const std::vector<ConvolutionShape> shapes = {
      {21, 30, 4, 32, 8, 4},  {16, 25, 3, 16, 8, 4},   {12, 12, 1, 16, 8, 4},
      {9, 11, 32, 64, 4, 2},  {10, 7, 16, 32, 4, 2},   {5, 6, 64, 64, 3, 1},
      {3, 3, 64, 64, 3, 1},   {7, 9, 3, 16, 3, 1, 1},  {6, 5, 4, 16, 3, 1, 1},
      {5, 6, 3, 32, 3, 1},    {5, 7, 16, 16, 3, 1, 1}, {4, 5, 16, 32, 3, 1, 1},
      {1, 2, 32, 32, 3, 1, 1}};
  for (const ConvolutionShape& shape : shapes) {
    const Case four(shape, 4);
    const Case three(shape, 3);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(testing::Message()
                   << hwy::TargetName(target) << ", shape " << &shape - shapes.data());
      hwy::SetSupportedTargetsForTest(target);
      // The second use has other weights, and must find nothing left of the first.
      const std::unique_ptr<Convolution> convolution = MakeConvolution(shape);
      Check(*convolution, four, 4, shape.channels % 16 == 0);
      Check(*convolution, three, 3, shape.channels % 16 == 0);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

}  // namespace
}  // namespace springbok::kernels
