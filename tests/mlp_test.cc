// The fused dense network against its definition in float64, which rounds where it does.
#include "kernels/mlp.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <bit>
#include <cmath>
#include <numeric>

#include "common/random.h"
#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

using Numbers = std::vector<double>;

// Numbers in the form in which the kernel takes them.
struct Stored {
  Stored(int64_t size, double scale, bool as_bfloat16, Random& random) : bfloat16(as_bfloat16) {
    for (int64_t i = 0; i < size; ++i) {
      const auto drawn = static_cast<float>(scale * random.Normal());
      floats.push_back(bfloat16 ? static_cast<float>(RoundToBfloat16(drawn)) : drawn);
      halves.push_back(std::bit_cast<uint32_t>(floats.back()) >> 16);
    }
  }
  const void* data() const {
    return bfloat16 ? static_cast<const void*>(halves.data()) : floats.data();
  }

  bool bfloat16;
  std::vector<float> floats;
  std::vector<uint16_t> halves;
};

struct PlainLinear {
  PlainLinear(int inputs, int outputs, bool bfloat16, Random& random)
      : weights(int64_t{inputs} * outputs, 1 / std::sqrt(inputs), bfloat16, random),
        bias(outputs, 0.3, false, random),
        d_weights(weights.floats.size()),
        d_bias(outputs) {}

  Numbers Forward(const Numbers& x) const {
    Numbers y(bias.floats.begin(), bias.floats.end());
    for (size_t i = 0; i < weights.floats.size(); ++i)
      y[i / x.size()] += weights.floats[i] * x[i % x.size()];
    return y;
  }

  // Adds to `d_x`.
  void Backward(const Numbers& x, const Numbers& d_y, Numbers& d_x) {
    for (size_t j = 0; j < d_y.size(); ++j) d_bias[j] += d_y[j];
    for (size_t i = 0; i < weights.floats.size(); ++i) {
      d_weights[i] += d_y[i / x.size()] * x[i % x.size()];
      d_x[i % x.size()] += d_y[i / x.size()] * weights.floats[i];
    }
  }

  Stored weights, bias;
  Numbers d_weights, d_bias;
};

struct PlainNorm {
  PlainNorm(int units, Random& random)
      : weight(units, 1, false, random),
        bias(units, 0.3, false, random),
        d_weight(units),
        d_bias(units) {}

  // Returns the deviation.
  static double Normalize(Numbers& x) {
    const auto count = static_cast<double>(x.size());
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / count;
    for (double& number : x) number -= mean;
    const double deviation =
        std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / count + 1e-5);
    for (double& number : x) number /= deviation;
    return deviation;
  }

  Numbers Forward(Numbers x) const {
    Normalize(x);
    for (size_t i = 0; i < x.size(); ++i) x[i] = x[i] * weight.floats[i] + bias.floats[i];
    return x;
  }

  // By the whole Jacobian.
  Numbers Backward(Numbers x, const Numbers& d_y) {
    const double deviation = Normalize(x);
    const auto count = static_cast<double>(x.size());
    Numbers d_x(x.size());
    for (size_t j = 0; j < x.size(); ++j) {
      d_weight[j] += d_y[j] * x[j];
      d_bias[j] += d_y[j];
      for (size_t i = 0; i < x.size(); ++i)
        d_x[i] += d_y[j] * weight.floats[j] * ((i == j) - (1 + x[i] * x[j]) / count) / deviation;
    }
    return d_x;
  }

  Stored weight, bias;
  Numbers d_weight, d_bias;
};

Numbers RowOf(const Stored& matrix, int64_t row, int64_t width) {
  return {matrix.floats.begin() + row * width, matrix.floats.begin() + (row + 1) * width};
}

// Of `rows` rows, the first `learnt` have a gradient.
struct MlpCase {
  MlpCase(MlpShape of, int64_t all_rows, int64_t learnt_rows)
      : shape(std::move(of)),
        rows(all_rows),
        learnt(learnt_rows),
        random(rows),
        input(rows * shape.sizes[0], 1, shape.bfloat16, random),
        extras(rows * shape.extras, 1, false, random),
        outputs(shape.heads.size()) {
    for (size_t i = 1; i < shape.sizes.size(); ++i) {
      linears.emplace_back(shape.sizes[i - 1], shape.sizes[i], shape.bfloat16, random);
      if (shape.layer_norm) norms.emplace_back(shape.sizes[i], random);
    }
    for (const int size : shape.heads) {
      linears.emplace_back(shape.sizes.back() + shape.extras, size, false, random);
      d_outputs.emplace_back(learnt * size, 1, false, random);
    }
    for (int64_t row = 0; row < rows; ++row) AddRow(row);
  }

  double Round(double x) const { return shape.bfloat16 ? RoundToBfloat16(x) : x; }
  double Activate(double x) const {
    if (shape.activation == Activation::kTanh) return std::tanh(x);
    return x > 0 ? x : shape.activation == Activation::kElu ? std::expm1(x) : 0;
  }
  double Slope(double y) const {
    if (shape.activation == Activation::kTanh) return 1 - y * y;
    return y > 0 ? 1 : shape.activation == Activation::kElu ? y + 1 : 0;
  }

  void AddRow(int64_t row) {
    const size_t layers = shape.sizes.size() - 1;
    std::vector<Numbers> x = {RowOf(input, row, shape.sizes[0])};
    for (size_t i = 0; i < layers; ++i) {
      const Numbers sums = linears[i].Forward(x[i]);
      for (double& y : x.emplace_back(shape.layer_norm ? norms[i].Forward(sums) : sums))
        y = Round(Activate(y));
    }
    Numbers features = x.back();
    std::ranges::copy(RowOf(extras, row, shape.extras), std::back_inserter(features));
    Numbers d_y(features.size());
    for (size_t head = 0; head < shape.heads.size(); ++head) {
      PlainLinear& linear = linears[layers + head];
      std::ranges::copy(linear.Forward(features), std::back_inserter(outputs[head]));
      if (row < learnt)
        linear.Backward(features, RowOf(d_outputs[head], row, shape.heads[head]), d_y);
    }
    for (size_t i = layers; row < learnt && i-- > 0;) {
      d_y.resize(x[i + 1].size());
      for (size_t j = 0; j < d_y.size(); ++j) d_y[j] = Round(d_y[j] * Slope(x[i + 1][j]));
      if (shape.layer_norm) d_y = norms[i].Backward(linears[i].Forward(x[i]), d_y);
      for (double& d : d_y) d = Round(d);
      Numbers d_x(x[i].size());
      linears[i].Backward(x[i], d_y, d_x);
      d_y = d_x;
    }
  }

  MlpShape shape;
  int64_t rows, learnt;
  Random random;
  Stored input, extras;
  std::vector<PlainLinear> linears;
  std::vector<PlainNorm> norms;
  std::vector<Stored> d_outputs;
  std::vector<Numbers> outputs;
};

// As a share of the norm of `want`.
double GapBetween(const std::vector<float>& got, const Numbers& want, double offset = 0) {
  double gap = 0, norm = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    gap += std::pow(got[i] - offset - want[i], 2);
    norm += want[i] * want[i];
  }
  return std::sqrt(gap / norm);
}

void CheckMlp(Mlp& mlp, const MlpCase& want) {
  // In bfloat16, a sum that lies near the middle of two numbers may be rounded the other way.
  const double tolerance = want.shape.bfloat16 ? 2e-3 : 1e-5;
  std::vector<DenseWeights> weights;
  std::vector<DenseGradients> gradients;
  std::vector<std::vector<float>> sums;
  for (const PlainLinear& linear : want.linears) {
    weights.push_back({linear.weights.data(), linear.bias.floats.data()});
    gradients.push_back({sums.emplace_back(linear.d_weights.size(), 1).data(),
                         sums.emplace_back(linear.d_bias.size(), 1).data()});
  }
  for (size_t i = 0; const PlainNorm& norm : want.norms) {
    weights[i].norm_weight = norm.weight.floats.data();
    weights[i].norm_bias = norm.bias.floats.data();
    gradients[i].norm_weight = sums.emplace_back(norm.d_weight.size(), 1).data();
    gradients[i++].norm_bias = sums.emplace_back(norm.d_bias.size(), 1).data();
  }
  std::vector<std::vector<float>> outputs;
  std::vector<float*> heads;
  std::vector<const float*> d_outputs;
  for (size_t i = 0; i < want.outputs.size(); ++i) {
    heads.push_back(outputs.emplace_back(want.outputs[i].size(), NAN).data());
    d_outputs.push_back(want.d_outputs[i].floats.data());
  }
  mlp.SetWeights(weights);
  mlp.Forward(want.rows, want.input.data(), want.extras.floats.data(), /*training=*/true, heads);
  for (size_t i = 0; i < outputs.size(); ++i)
    EXPECT_LT(GapBetween(outputs[i], want.outputs[i]), tolerance) << "head " << i;

  // Acting on the first row alone gives exactly the same, and leaves the training pass as it is.
  std::vector<float> acted(want.shape.heads[0]);
  mlp.Forward(1, want.input.data(), want.extras.floats.data(), false, std::array{acted.data()});
  EXPECT_THAT(acted, testing::ElementsAreArray(outputs[0].data(), acted.size()));

  mlp.Backward(want.learnt, d_outputs);
  mlp.AddGradientsTo(gradients);
  for (size_t i = 0; const PlainLinear& linear : want.linears) {
    EXPECT_LT(GapBetween(sums[i++], linear.d_weights, 1), tolerance) << "weights " << i / 2;
    EXPECT_LT(GapBetween(sums[i++], linear.d_bias, 1), tolerance) << "bias " << i / 2 - 1;
  }
  for (size_t i = 2 * want.linears.size(); const PlainNorm& norm : want.norms) {
    EXPECT_LT(GapBetween(sums[i++], norm.d_weight, 1), tolerance) << "a norm's weight";
    EXPECT_LT(GapBetween(sums[i++], norm.d_bias, 1), tolerance) << "a norm's bias";
  }
}

// Fills all that the kernel keeps with NaNs, as a batch does whose update is skipped.
void Poison(Mlp& mlp, const MlpCase& large) {
  const std::vector<uint32_t> nans(large.rows * 200, 0x7FC07FC0);
  const auto* floats = reinterpret_cast<const float*>(nans.data());
  std::vector<float> out(nans.size());
  mlp.Forward(large.rows, floats, floats, true, std::array{out.data()});
  EXPECT_TRUE(std::isnan(out[0]));
  mlp.Backward(large.rows, std::vector(large.shape.heads.size(), floats));
}

TEST(MlpTest, BothPassesFitTheDefinitionOnEveryTarget) {
  // Odd sizes, whole and ragged tiles and chunks, one layer and three, and layer norm.
  const std::vector<MlpShape> shapes = {
      {{4, 128, 128}, Activation::kRelu, false, 3, {2, 1}},
      {{17, 64, 64}, Activation::kTanh, false, 0, {12}},
      {{1, 7}, Activation::kElu, false, 19, {5, 3}},
      {{67, 33, 81, 16}, Activation::kTanh, false, 1, {1}},
      {{30, 128, 128}, Activation::kRelu, false, 0, {3}, /*layer_norm=*/true},
      {{9, 81, 5, 33}, Activation::kTanh, false, 7, {4, 1}, /*layer_norm=*/true}};
  for (MlpShape shape : shapes) {
    for (const bool bfloat16 : {false, true}) {
      shape.bfloat16 = bfloat16;
      const MlpCase large(shape, 211, 197);
      const MlpCase small(shape, 9, 9);
      for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        SCOPED_TRACE(testing::Message() << hwy::TargetName(target) << ", " << shape.sizes[0]
                                        << " inputs, bfloat16 " << bfloat16);
        hwy::SetSupportedTargetsForTest(target);
        const std::unique_ptr<Mlp> mlp = MakeMlp(shape);
        CheckMlp(*mlp, large);
        Poison(*mlp, large);
        CheckMlp(*mlp, small);
      }
      hwy::SetSupportedTargetsForTest(0);
    }
  }
}

}  // namespace
}  // namespace springbok::kernels
