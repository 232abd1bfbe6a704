// The estimates and the surrogate kernel, against their definitions in float64.
#include <array>
#include <cmath>
#include <numbers>

#include "common/random.h"
#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

// A masked head of 4, a head of 3 that is not always used, and two Gaussian values, of which the
// second has no upper bound.
constexpr std::array kSurrogateHeads = {4, 3, 0};
constexpr int kGaussians = 2;
constexpr int kSurrogateWidth = 7 + 2 * kGaussians;
constexpr std::array kSurrogateBounds = {-1.0F, 1.0F, -0.5F, 1e30F};

struct Judgement {
  double log_prob = 0;
  double entropy = 0;
  double excess_squares = 0;
  double barrier = 0;
};

Judgement JudgeAction(const LossArgs& batch, int64_t step, std::span<const double> logits) {
  Judgement sum;
  for (int head = 0; head < 2; ++head) {
    const int choice = batch.choices[step * batch.heads + head];
    if (choice == kUnused) continue;
    const auto own = logits.subspan(head == 0 ? 0 : 4, kSurrogateHeads[head]);
    double total = 0;
    for (const double logit : own) total += std::exp(logit);
    sum.log_prob += own[choice] - std::log(total);
    const auto allowed = std::ranges::count_if(own, [](double x) { return x > kMaskedLogit; });
    const double uniform = 1.0 / static_cast<double>(allowed);
    for (const double logit : own) {
      if (const double p = std::exp(logit) / total; p > 0) {
        sum.entropy -= p * std::log(p);
        sum.barrier += uniform * std::log(uniform / p);
      }
    }
  }
  for (size_t i = 0; i < kGaussians; ++i) {
    const double mean = logits[7 + i], spread = logits[7 + kGaussians + i];
    const double limit = spread < 0 ? 10 : 1;
    const double variance = std::exp(2 * limit * std::tanh(spread / limit));
    const double gap = batch.action_values[step * kGaussians + i] - mean;
    sum.log_prob -= gap * gap / (2 * variance) + std::log(2 * std::numbers::pi * variance) / 2;
    sum.entropy += std::log(2 * std::numbers::pi * std::numbers::e * variance) / 2;
    sum.excess_squares += std::pow(
        mean - std::clamp<double>(mean, kSurrogateBounds[2 * i], kSurrogateBounds[2 * i + 1]), 2);
  }
  return sum;
}

std::vector<double> LogitsAt(const float* logits, int64_t row) {
  return {logits + row * kSurrogateWidth, logits + (row + 1) * kSurrogateWidth};
}

struct Normal {
  double mean;
  double deviation;

  double LogDensity(double x) const {
    return -std::pow((x - mean) / deviation, 2) / 2 -
           std::log(deviation * std::sqrt(2 * std::numbers::pi));
  }
};

// KL(p, q) as a sum over a fine grid.
double IntegratedDivergence(Normal p, Normal q) {
  double sum = 0;
  const double step = p.deviation / 100;
  for (int i = -1000; i <= 1000; ++i) {
    const double x = p.mean + i * step;
    sum += step * std::exp(p.LogDensity(x)) * (p.LogDensity(x) - q.LogDensity(x));
  }
  return sum;
}

struct Estimates {
  std::vector<double> log_rhos, targets, advantages;
};

// As forward sums. With every ratio 1, the advantage is GAE's.
Estimates EstimatesOf(const LossArgs& batch) {
  const LossOptions& options = batch.options;
  const int rows = batch.steps * batch.columns;
  Estimates want;
  for (int row = 0; row < rows; ++row) {
    want.log_rhos.push_back(JudgeAction(batch, row, LogitsAt(batch.logits, row)).log_prob -
                            batch.behaviour_log_probs[row]);
  }
  const auto rho = [&](int row, double cap) { return std::min(std::exp(want.log_rhos[row]), cap); };
  for (int start = 0; start < rows; ++start) {
    double target = batch.values[start], advantage = 0, target_weight = 1, advantage_weight = 1;
    for (int row = start; row < rows; row += batch.columns) {
      const Outcome outcome = batch.outcomes[row];
      const double next = outcome == Outcome::kRunning     ? batch.values[row + batch.columns]
                          : outcome == Outcome::kTruncated ? batch.final_values[row]
                                                           : 0;
      const double delta = batch.rewards[row] + options.discounting * next - batch.values[row];
      const double decay = options.discounting * options.lambda;
      target += target_weight * rho(row, options.clip_rho) * delta;
      target_weight *= decay * rho(row, options.clip_c);
      advantage += advantage_weight * (row == start ? 1 : rho(row, options.clip_rho)) * delta;
      advantage_weight *= decay * (row == start ? 1 : rho(row, options.clip_c));
      if (outcome != Outcome::kRunning) break;
    }
    want.targets.push_back(target);
    want.advantages.push_back(advantage / batch.value_scales[start % batch.columns]);
  }
  return want;
}

struct SurrogateResult {
  std::vector<double> d_logits, d_values;
  std::vector<double> sums = std::vector<double>(5);
  std::array<int, 3> sides = {};  // Rows whose ratio is below, within and above the clip.
};

// The gradients are central differences.
SurrogateResult SurrogateOf(const SurrogateArgs& args) {
  const LossArgs& batch = args.batch;
  const Estimates estimates = EstimatesOf(batch);
  SurrogateResult want;
  for (int row = 0; row < args.rows; ++row) {
    const int step = args.steps[row];
    const double proximal = JudgeAction(batch, step, LogitsAt(batch.logits, step)).log_prob;
    const double advantage =
        std::min<double>(std::exp(estimates.log_rhos[step]), batch.options.clip_pg_rho) *
        (estimates.advantages[step] - args.normalization[0]) * args.normalization[1];
    const auto policy_loss = [&](const Judgement& now) {
      const double ratio = std::exp(now.log_prob - proximal);
      return batch.options.bound_cost * now.excess_squares / 2 +
             batch.options.barrier_cost * now.barrier -
             std::min(ratio * advantage,
                      std::clamp<double>(ratio, 1 - args.clip, 1 + args.clip) * advantage);
    };
    const auto loss = [&](int index, double nudge) {
      std::vector<double> logits = LogitsAt(args.logits, row);
      logits[index] += nudge;
      const Judgement now = JudgeAction(batch, step, logits);
      return policy_loss(now) - batch.options.entropy_cost * now.entropy;
    };
    for (int i = 0; i < kSurrogateWidth; ++i)
      want.d_logits.push_back((loss(i, 1e-7) - loss(i, -1e-7)) / 2e-7);
    const double error =
        (args.values[row] - estimates.targets[step]) / batch.value_scales[step % batch.columns];
    want.d_values.push_back(batch.options.baseline_cost * error);
    const Judgement now = JudgeAction(batch, step, LogitsAt(args.logits, row));
    const double ratio = std::exp(now.log_prob - proximal);
    const bool below = ratio < 1 - args.clip, above = ratio > 1 + args.clip;
    ++want.sides[below ? 0 : above ? 2 : 1];
    for (int i = 0; const double term : {policy_loss(now), error * error / 2, -now.entropy,
                                         ratio - 1 - std::log(ratio), below || above ? 1.0 : 0.0})
      want.sums[i++] += term;
  }
  return want;
}

class SurrogateTest : public BackendTest {
 protected:
  float Between(double limit) { return static_cast<float>((2 * random_.Uniform() - 1) * limit); }
  const float* Noise(int64_t size, double limit) {
    std::vector<float> noise(size);
    for (float& one : noise) one = Between(limit);
    return Copy(noise);
  }

  // With both kinds of episode end, and ratios on both sides of each cap.
  LossArgs EstimatedBatch(int steps, int columns) {
    const int64_t rows = int64_t{steps} * columns;
    std::vector<float> logits, scales(columns);
    std::vector<int32_t> choices;
    std::vector<Outcome> outcomes;
    for (int row = 0; row < rows; ++row) {
      const int choice = random_.Below(4);
      choices.insert(choices.end(), {choice, random_.Below(4) - 1, kUnused});
      for (int i = 0; i < kSurrogateWidth; ++i) {
        const bool masked = i < 4 && i != choice && random_.Below(4) == 0;
        logits.push_back(masked ? kMaskedLogit : Between(i < 7 + kGaussians ? 1.5 : 0.5));
      }
      const int end = random_.Below(20);
      outcomes.push_back(end > 2 ? Outcome::kRunning : static_cast<Outcome>(end));
    }
    for (float& scale : scales) scale = 2 + Between(1.5);
    auto* log_probs = Array<float>(rows);
    LossArgs args = {
        .options = {RewardClipping::kNone, 0.97F, 0.3F, 0.2F, 1.7F, 1.3F, 1.1F, 0.9F, 0.6F},
        .steps = steps,
        .columns = columns,
        .heads = 3,
        .width = kSurrogateWidth,
        .head_sizes = Copy<int32_t>({kSurrogateHeads.begin(), kSurrogateHeads.end()}),
        .logits = Copy(logits),
        .values = Noise(rows + columns, 2),
        .final_values = Noise(rows, 2),
        .choices = Copy(choices),
        .behaviour_log_probs = log_probs,
        .rewards = Noise(rows, 2),
        .outcomes = Copy(outcomes),
        .value_scales = Copy(scales),
        .gaussians = kGaussians,
        .action_values = Noise(rows * kGaussians, 1),
        .action_bounds = Copy<float>({kSurrogateBounds.begin(), kSurrogateBounds.end()}),
        .log_deviation_below = kStateIndependentLogDeviationBelow,
        .pass = LossPass::kEstimates};
    for (int row = 0; row < rows; ++row) {
      log_probs[row] =
          static_cast<float>(JudgeAction(args, row, LogitsAt(args.logits, row)).log_prob) +
          Between(1);
    }
    AddOutputs(args);
    Run(&Backend::loss, args);
    return args;
  }

  // Steps in no order, under a policy that has moved since.
  SurrogateArgs Minibatch(const LossArgs& batch, int rows) {
    std::vector<int32_t> steps(rows);
    std::vector<float> logits;
    for (int32_t& step : steps) {
      step = random_.Below(batch.steps * batch.columns);
      for (const double logit : LogitsAt(batch.logits, step))
        logits.push_back(static_cast<float>(logit) + Between(0.25));
    }
    return {.batch = batch,
            .clip = 0.15F,
            .normalization = Copy<float>({0.3F, 1.4F}),
            .rows = rows,
            .steps = Copy(steps),
            .logits = Copy(logits),
            .values = Noise(rows, 2),
            .d_logits = Array<float>(logits.size(), NAN),
            .d_values = Array<float>(rows, NAN),
            .sums = Array<SurrogateSums>(SurrogateSumsFor(rows), {NAN, NAN, NAN, NAN, NAN})};
  }

 private:
  Random random_{1};
};

TEST_P(SurrogateTest, EstimatesMatchTheirForwardSumsAlsoWithNewValues) {
  for (const auto& [steps, columns] : {std::pair(1, 1), {9, 19}, {300, 2}}) {
    LossArgs batch = EstimatedBatch(steps, columns);
    const Estimates want = EstimatesOf(batch);
    EXPECT_TRUE(AllClose(batch.log_rhos, want.log_rhos, 1e-5));
    EXPECT_TRUE(AllClose(batch.targets, want.targets, 2e-5));
    EXPECT_TRUE(AllClose(batch.advantages, want.advantages, 2e-5));

    batch.values = Noise(int64_t{steps + 1} * columns, 2);
    const Estimates renewed = EstimatesOf(batch);
    batch.pass = LossPass::kNewValues;
    batch.logits = Noise(int64_t{steps} * columns * kSurrogateWidth, 1);
    Run(&Backend::loss, batch);
    EXPECT_TRUE(AllClose(batch.log_rhos, want.log_rhos, 1e-5));
    EXPECT_TRUE(AllClose(batch.targets, renewed.targets, 2e-5));
    EXPECT_TRUE(AllClose(batch.advantages, renewed.advantages, 2e-5));
  }
}

TEST_P(SurrogateTest, LossesAndGradientsMatchTheDefinitionInFloat64) {
  LossArgs batch = EstimatedBatch(9, 19);
  for (const auto& [rows, barrier_cost] : {std::pair(1, 0.0F), {37, 0.4F}, {256, 0}, {531, 0.4F}}) {
    SCOPED_TRACE(rows);
    batch.options.barrier_cost = barrier_cost;
    const SurrogateArgs args = Minibatch(batch, rows);
    Run(&Backend::surrogate, args);
    const SurrogateResult want = SurrogateOf(args);
    EXPECT_GE(std::ranges::min(want.sides), rows / 8) << "the clip should act on both sides";
    EXPECT_TRUE(AllClose(args.d_logits, want.d_logits, 5e-5));
    EXPECT_TRUE(AllClose(args.d_values, want.d_values, 2e-5));
    std::array<float, 5> sums = {};
    for (const SurrogateSums& part : std::span(args.sums, SurrogateSumsFor(rows))) {
      for (int i = 0;
           const float term : {part.policy, part.baseline, part.entropy, part.kl, part.clipped})
        sums[i++] += term;
    }
    EXPECT_TRUE(AllClose(sums.data(), want.sums, 1e-4));
  }
}

// At the first step of each unroll, the actor had another Gaussian.
TEST_P(SurrogateTest, StepsOutsideTheTrustRegionHaveNoLossAndTheOthersKeepTheirs) {
  constexpr int kColumns = 19;
  LossArgs batch = EstimatedBatch(2, kColumns);
  const std::vector<float> targets(batch.targets, batch.targets + int64_t{2} * kColumns);
  const SurrogateArgs unlimited = Minibatch(batch, 100);
  Run(&Backend::surrogate, unlimited);

  std::vector<float> actors(batch.logits, batch.logits + int64_t{2} * kColumns * kSurrogateWidth);
  std::vector<double> divergences(size_t{2} * kColumns);
  for (size_t row = 0; row < kColumns; ++row) {
    float* own = &actors[row * kSurrogateWidth];
    const auto deviation = [&] {
      return std::exp(own[9] < 0 ? 10 * std::tanh(own[9] / 10) : std::tanh(own[9]));
    };
    const double mean = own[7], learners = deviation();
    own[7] += 1.5F + Between(0.5);
    own[9] += Between(0.5);
    divergences[row] = IntegratedDivergence({mean, learners}, {own[7], deviation()});
  }
  batch.options.trust_region = 0.05F;
  batch.behaviour_logits = Copy(actors);
  batch.divergences = Array<float>(divergences.size(), NAN);
  Run(&Backend::loss, batch);
  EXPECT_TRUE(AllClose(batch.divergences, divergences, 1e-4));
  for (const LossPass pass : {LossPass::kEstimates, LossPass::kNewValues}) {
    batch.pass = pass;
    Run(&Backend::loss, batch);
    for (int row = 0; row < 2 * kColumns; ++row)
      EXPECT_EQ(batch.targets[row], row < kColumns ? batch.values[row] : targets[row]);
  }

  SurrogateArgs limited = unlimited;
  limited.batch = batch;
  limited.d_logits = Array<float>(size_t{100} * kSurrogateWidth, NAN);
  limited.d_values = Array<float>(100, NAN);
  Run(&Backend::surrogate, limited);
  for (int row = 0; row < limited.rows; ++row) {
    const bool left_out = limited.steps[row] < kColumns;
    EXPECT_EQ(limited.d_values[row], left_out ? 0 : unlimited.d_values[row]);
    EXPECT_EQ(LogitsAt(limited.d_logits, row),
              left_out ? std::vector<double>(kSurrogateWidth) : LogitsAt(unlimited.d_logits, row));
  }
}

SB_TEST_ON_EVERY_BACKEND(SurrogateTest);

}  // namespace
}  // namespace springbok::kernels
