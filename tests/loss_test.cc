#include <array>
#include <cmath>
#include <numeric>

#include "common/random.h"
#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

using Doubles = std::vector<double>;

// The paper's definitions, slowly and in float64.
class Oracle {
 public:
  explicit Oracle(const LossArgs& args) : args_(args), rows_(args.steps * args.columns) {
    for (int row = 0; row < rows_; ++row) {
      log_rhos.push_back(Policy(row, Logits(row)).first - args.behaviour_log_probs[row]);
    }
    for (int row = 0; row < rows_ && args.options.trust_region > 0; ++row)
      divergences.push_back(Divergence(row));
    for (int row = 0; row < rows_; ++row) targets.push_back(Target(row));
    for (int row = 0; row < rows_; ++row) {
      const int next = row + args.columns;
      const bool inside = args.outcomes[row] == Outcome::kRunning && next < rows_;
      const double later = inside ? targets[next] : Bootstrap(row);
      advantages.push_back(Trust(row) * Rho(row, args.options.clip_pg_rho) *
                           (Reward(row) + args.options.discounting * later - args.values[row]) /
                           Scale(row));
      AddLossesAndGradients(row);
    }
  }

  Doubles log_rhos, divergences, targets, advantages, d_logits, d_values;
  Doubles sums = {0, 0, 0};

 private:
  Doubles Logits(int64_t row) const {
    return {args_.logits + row * args_.width, args_.logits + (row + 1) * args_.width};
  }

  // The joint log-probability, and the sum of p log p over the heads in use.
  std::pair<double, double> Policy(int row, const Doubles& logits) const {
    double log_prob = 0, negative_entropy = 0;
    for (int head = 0, first = 0; head < args_.heads; first += args_.head_sizes[head++]) {
      const int choice = args_.choices[row * args_.heads + head];
      if (choice == kUnused) continue;
      const auto own = std::span(logits).subspan(first, args_.head_sizes[head]);
      double total = 0;
      for (const double logit : own) total += std::exp(logit);
      log_prob += own[choice] - std::log(total);
      for (const double logit : own) {
        if (const double p = std::exp(logit) / total; p > 0) negative_entropy += p * std::log(p);
      }
    }
    return {log_prob, negative_entropy};
  }

  // KL(uniform, policy) over the allowed choices, summed over the heads in use.
  double Barrier(int row, const Doubles& logits) const {
    double sum = 0;
    for (int head = 0, first = 0; head < args_.heads; first += args_.head_sizes[head++]) {
      if (args_.choices[row * args_.heads + head] == kUnused) continue;
      Doubles weights;
      for (const double logit : std::span(logits).subspan(first, args_.head_sizes[head]))
        if (logit > kMaskedLogit) weights.push_back(std::exp(logit));
      const double uniform = 1.0 / static_cast<double>(weights.size());
      for (const double p : Normalized(weights)) sum += uniform * std::log(uniform / p);
    }
    return sum;
  }

  static Doubles Softmax(const float* logits, int size) {
    Doubles weights;
    for (const double logit : std::span(logits, size)) weights.push_back(std::exp(logit));
    return Normalized(weights);
  }
  static Doubles Normalized(Doubles weights) {
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    return weights;
  }

  // LASER's KL divergence from the policy to V-trace's implied policy, summed over the heads.
  double Divergence(int64_t row) const {
    double sum = 0;
    for (int head = 0, first = 0; head < args_.heads; first += args_.head_sizes[head++]) {
      const int size = args_.head_sizes[head];
      const Doubles pi = Softmax(args_.logits + row * args_.width + first, size);
      Doubles implied = Softmax(args_.behaviour_logits + row * args_.width + first, size);
      for (int i = 0; i < size; ++i)
        implied[i] = std::min(args_.options.clip_rho * implied[i], pi[i]);
      implied = Normalized(implied);
      for (int i = 0; i < size; ++i) sum += pi[i] > 0 ? pi[i] * std::log(pi[i] / implied[i]) : 0;
    }
    return sum;
  }
  double Trust(int row) const {
    return divergences.empty() || divergences[row] <= args_.options.trust_region ? 1 : 0;
  }

  double Scale(int row) const {
    return args_.value_scales ? args_.value_scales[row % args_.columns] : 1;
  }
  double Reward(int row) const {
    const double r = args_.rewards[row];
    if (args_.options.reward_clipping == RewardClipping::kNone) return r;
    if (args_.options.reward_clipping == RewardClipping::kAbsOne) return std::clamp(r, -1.0, 1.0);
    return (r < 0 ? 1.5 : 5) * std::tanh(r / 5);
  }
  double Rho(int row, double cap) const { return std::min(std::exp(log_rhos[row]), cap); }
  double Bootstrap(int row) const {
    if (args_.outcomes[row] == Outcome::kTerminated) return 0;
    return args_.outcomes[row] == Outcome::kTruncated ? args_.final_values[row]
                                                      : args_.values[row + args_.columns];
  }

  // The forward sum of the paper's equation 1, as far as the episode goes.
  double Target(int start) const {
    const LossOptions& options = args_.options;
    double target = args_.values[start];
    double weight = 1;
    for (int row = start; row < rows_ && Trust(row) > 0; row += args_.columns) {
      target += weight * Rho(row, options.clip_rho) *
                (Reward(row) + options.discounting * Bootstrap(row) - args_.values[row]);
      if (args_.outcomes[row] != Outcome::kRunning) break;
      weight *= options.discounting * options.lambda * Rho(row, options.clip_c);
    }
    return target;
  }

  // The gradients are central differences.
  void AddLossesAndGradients(int row) {
    constexpr double kStep = 1e-5;
    const auto loss = [&](int index, double nudge) {
      Doubles logits = Logits(row);
      logits[index] += nudge;
      const auto [log_prob, negative_entropy] = Policy(row, logits);
      return -log_prob * advantages[row] +
             Trust(row) * (args_.options.entropy_cost * negative_entropy +
                           args_.options.barrier_cost * Barrier(row, logits));
    };
    for (int i = 0; i < args_.width; ++i)
      d_logits.push_back((loss(i, kStep) - loss(i, -kStep)) / (2 * kStep));
    const double error = (targets[row] - args_.values[row]) / Scale(row);
    d_values.push_back(-args_.options.baseline_cost * error);
    const auto [log_prob, negative_entropy] = Policy(row, Logits(row));
    sums[0] += Trust(row) * args_.options.barrier_cost * Barrier(row, Logits(row)) -
               log_prob * advantages[row];
    sums[1] += error * error / 2;
    sums[2] += Trust(row) * negative_entropy;
  }

  const LossArgs& args_;
  int rows_;
};

class LossTest : public BackendTest {
 protected:
  // With masked choices, unused heads, both kinds of episode end, and ratios on both sides of 1.
  LossArgs RandomCase(int steps, int columns, const std::vector<int32_t>& heads, Random& random) {
    const auto between = [&](double limit) {
      return static_cast<float>((2 * random.Uniform() - 1) * limit);
    };
    std::vector<float> logits, values(columns), finals, log_probs, rewards;
    std::vector<int32_t> choices;
    std::vector<Outcome> outcomes;
    for (float& value : values) value = between(2);
    for (int row = 0; row < steps * columns; ++row) {
      float uniform_log_prob = 0;
      for (size_t head = 0; head < heads.size(); ++head) {
        const int choice = head > 0 && random.Below(3) == 0 ? kUnused : random.Below(heads[head]);
        choices.push_back(choice);
        if (choice != kUnused) uniform_log_prob -= std::log(static_cast<float>(heads[head]));
        for (int i = 0; i < heads[head]; ++i) {
          logits.push_back(i != choice && random.Below(5) == 0 ? kMaskedLogit : between(2));
        }
      }
      log_probs.push_back(uniform_log_prob + between(1));
      values.push_back(between(2));
      rewards.push_back(between(4));
      const int end = random.Below(20);
      outcomes.push_back(end > 2 ? Outcome::kRunning : static_cast<Outcome>(end));
      finals.push_back(outcomes.back() == Outcome::kTruncated ? between(2) : NAN);
    }
    LossArgs args = {.steps = steps,
                     .columns = columns,
                     .heads = static_cast<int>(heads.size()),
                     .width = std::accumulate(heads.begin(), heads.end(), 0),
                     .head_sizes = Copy(heads),
                     .logits = Copy(logits),
                     .values = Copy(values),
                     .final_values = Copy(finals),
                     .choices = Copy(choices),
                     .behaviour_log_probs = Copy(log_probs),
                     .rewards = Copy(rewards),
                     .outcomes = Copy(outcomes)};
    AddOutputs(args);
    return args;
  }

  // The actor had the same masks, and a policy that is sometimes near and sometimes far.
  void AddTrustRegion(LossArgs& args, Random& random) {
    const int64_t rows = int64_t{args.steps} * args.columns;
    std::vector<float> logits(args.logits, args.logits + rows * args.width);
    for (int64_t row = 0; row < rows; ++row) {
      const double reach = random.Below(3) == 0 ? 8 : 1.5;
      for (float& logit : std::span(logits).subspan(row * args.width, args.width))
        logit += static_cast<float>(reach * (random.Uniform() - 0.5));
    }
    args.options.trust_region = 0.1F;
    args.behaviour_logits = Copy(logits);
    args.divergences = Array<float>(rows, NAN);
  }

  // One on-policy step that takes choice 0, earns nothing, and is worth 2 with 50 to follow.
  LossArgs OneStep(const std::vector<float>& logits, float log_prob, Outcome outcome) {
    const int width = static_cast<int>(logits.size());
    LossArgs args = {.options = {.discounting = 0.9F},
                     .steps = 1,
                     .columns = 1,
                     .width = width,
                     .head_sizes = Array<int32_t>(1, width),
                     .logits = Copy(logits),
                     .values = Copy<float>({2, 50}),
                     .final_values = Array<float>(1, 3),
                     .choices = Array<int32_t>(1),
                     .behaviour_log_probs = Array<float>(1, log_prob),
                     .rewards = Array<float>(1),
                     .outcomes = Array<Outcome>(1, outcome)};
    AddOutputs(args);
    Run(&Backend::loss, args);
    return args;
  }
};

TEST_P(LossTest, MatchesThePaperInFloat64) {
  struct Shape {
    int steps;
    int columns;
    std::vector<int32_t> heads;
  };
  const std::vector<Shape> shapes = {{1, 1, {1}},       {20, 32, {6}}, {7, 17, {18}},
                                     {5, 3, {4, 9, 2}}, {256, 2, {3}}, {600, 3, {2, 3}},
                                     {11, 35, {3, 40}}};
  Random random(1);
  int64_t trusted = 0, left_out = 0;
  for (size_t i = 0; i < 2 * shapes.size();) {
    SCOPED_TRACE(i);
    const Shape& shape = shapes[i % shapes.size()];
    LossArgs args = RandomCase(shape.steps, shape.columns, shape.heads, random);
    args.options = {.reward_clipping = static_cast<RewardClipping>(i++ % 3),
                    .discounting = 0.97F,
                    .baseline_cost = 0.3F,
                    .entropy_cost = 0.2F,
                    .clip_rho = 1.7F,
                    .clip_pg_rho = 1.3F,
                    .clip_c = 1.1F,
                    .lambda = 0.9F,
                    .barrier_cost = i % 4 < 2 ? 0 : 0.4F};
    std::vector<float> scales(shape.columns);
    for (float& scale : scales) scale = static_cast<float>(1 + 9 * random.Uniform());
    if (i % 2 == 1) args.value_scales = Copy(scales);
    if (i > shapes.size()) AddTrustRegion(args, random);
    Run(&Backend::loss, args);
    const Oracle want(args);
    for (const double divergence : want.divergences) ++(divergence > 0.1 ? left_out : trusted);
    if (i > shapes.size()) {
      EXPECT_TRUE(AllClose(args.divergences, want.divergences, 1e-5));
    }
    EXPECT_TRUE(AllClose(args.log_rhos, want.log_rhos, 1e-5));
    EXPECT_TRUE(AllClose(args.targets, want.targets, 2e-5));
    EXPECT_TRUE(AllClose(args.advantages, want.advantages, 2e-5));
    EXPECT_TRUE(AllClose(args.d_logits, want.d_logits, 2e-5));
    EXPECT_TRUE(AllClose(args.d_values, want.d_values, 2e-5));
    const LossSums sums = TotalOf(args);
    EXPECT_TRUE(
        AllClose(std::array{sums.policy, sums.baseline, sums.entropy}.data(), want.sums, 1e-4));
  }
  EXPECT_GT(std::min(trusted, left_out), 500);
}

TEST_P(LossTest, AnEpisodeEndKeepsTheNextEpisodesValueOut) {
  EXPECT_NEAR(OneStep({0}, 0, Outcome::kTruncated).advantages[0], 0.7, 1e-6);
  EXPECT_NEAR(OneStep({0}, 0, Outcome::kTerminated).advantages[0], -2, 1e-6);
  EXPECT_NEAR(OneStep({0}, 0, Outcome::kRunning).advantages[0], 43, 1e-5);
}

TEST_P(LossTest, MaskedChoicesHaveNoEntropyAndNoGradient) {
  const LossArgs args =
      OneStep({7, kMaskedLogit, 7, -INFINITY, 7}, -std::log(3.0F), Outcome::kTerminated);
  EXPECT_NEAR(TotalOf(args).entropy, -std::log(3), 1e-6);
  EXPECT_TRUE(AllClose(args.d_logits, {4.0 / 3, 0, -2.0 / 3, 0, -2.0 / 3}, 1e-6));
}

TEST_P(LossTest, TheBarrierRevivesAChoiceThatHasDiedOutButNotAMaskedOne) {
  LossArgs args = OneStep({0, -300, -INFINITY}, 0, Outcome::kTerminated);
  EXPECT_TRUE(AllClose(args.d_logits, {0, 0, 0}, 1e-6));
  args.options.barrier_cost = 0.1F;
  Run(&Backend::loss, args);
  EXPECT_TRUE(AllClose(args.d_logits, {0.05, -0.05, 0}, 1e-6));
  EXPECT_NEAR(TotalOf(args).policy, 0.1 * (150 - std::log(2)), 1e-4);
}

TEST_P(LossTest, AHugeRatioIsCappedWithoutOverflow) {
  EXPECT_NEAR(OneStep({0}, -500, Outcome::kTerminated).advantages[0], -2, 1e-6);
}

TEST_P(LossTest, ANanLogitReachesTheGradient) {
  EXPECT_TRUE(std::isnan(OneStep({0, NAN}, -1, Outcome::kTerminated).d_logits[0]));
}

SB_TEST_ON_EVERY_BACKEND(LossTest);

}  // namespace
}  // namespace springbok::kernels
