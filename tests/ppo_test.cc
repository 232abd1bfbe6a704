// Normalised advantages, PPO's minibatches and its guard, from environment to weights.
#include "tests/support/pipeline.h"
#include "tests/support/reference_agent.h"
#include "tests/support/reference_loss.h"

namespace springbok {
namespace {

// With this momentum, Adam's mean gradient is this share of the sum of a few gradients.
constexpr float kShareOfSum = 1.0F / (1 << 22);

struct SurrogateCase {
  const char* name;
  ModelOptions model;
  std::optional<PpoOptions> ppo;
};

std::vector<SurrogateCase> SurrogateCases() {
  const auto model = [](Architecture architecture, bool lstm, MlpOptions mlp, bool separate) {
    return ModelOptions{.architecture = architecture,
                        .use_lstm = lstm,
                        .normalize_input = true,
                        .popart = true,
                        .levels = 3,
                        .mlp = std::move(mlp),
                        .separate_value = separate};
  };
  const MlpOptions tanh = {{24, 17}, Activation::kTanh};
  const MlpOptions elu = {{33, 8, 20}, Activation::kElu};
  const MlpOptions normed = {{19, 12}, Activation::kElu, /*layer_norm=*/true};
  const PpoOptions renewing = {.epochs = 2, .minibatches = 2, .renews_advantages = true};
  using enum Architecture;
  return {{"V-trace", model(kMlp, false, normed, true), std::nullopt},
          {"shuffled steps", model(kMlp, false, elu, true), PpoOptions{.minibatches = 5}},
          {"a shared torso", model(kMlp, false, tanh, false), renewing},
          {"shuffled unrolls", model(kMlp, true, normed, true), renewing},
          {"convolutions", model(kShallow, false, tanh, true), PpoOptions()}};
}

PipelineOptions SurrogateOptions(const SurrogateCase& one, const Compute& compute) {
  return {.model = one.model,
          .update = {.unroll_length = 12,
                     .batch_size = 3,
                     .loss = {.discounting = 0.9F, .entropy_cost = 0.1F, .lambda = 0.8F},
                     .optimizer = {kernels::Optimizer::kAdam, 0.9F, 1 - kShareOfSum, 1e-8F},
                     .popart_rate = 0,
                     .normalize_advantages = true,
                     .ppo = one.ppo},
          .compute = compute,
          .reward_offset = 4.6F};
}

float Diagnostic(const UpdateResult& result, std::string_view name) {
  for (const auto& [known, value] : result.diagnostics) {
    if (known == name) return value;
  }
  return NAN;
}

class PpoTest : public testing::TestWithParam<Path> {
 protected:
  void SetUp() override {
    const std::optional<Compute> compute = ComputeFor(GetParam());
    if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
    compute_ = *compute;
  }

  // The state after one batch, at a rate that moves the policy far.
  std::pair<TrainingState, UpdateResult> LearnWith(const PpoOptions& ppo) const {
    PipelineOptions options = SurrogateOptions(SurrogateCases()[2], compute_);
    options.update.ppo = ppo;
    Pipeline pipeline(options);
    pipeline.Receive(pipeline.Play());
    UpdateResult result = pipeline.Learn(1e-4F);
    result.weights.reset();
    return {pipeline.updater().Snapshot(), result};
  }

  Compute compute_;
};

// At a rate of 0, the gradients of an epoch's minibatches add up to the whole batch's. The batch is
// off-policy, and has masks, tokens, a termination and a truncation.
TEST_P(PpoTest, GradientsMatchAutogradInFloat64) {
  for (const SurrogateCase& one : SurrogateCases()) {
    SCOPED_TRACE(one.name);
    const PipelineOptions options = SurrogateOptions(one, compute_);
    Pipeline pipeline(options);
    pipeline.Receive(pipeline.Play());
    pipeline.Learn(/*learning_rate=*/1e-4F);
    TrainingState state = pipeline.updater().Snapshot();
    std::ranges::fill(state.mean_gradient, 0);
    pipeline.updater().Restore(state);
    const wire::ActorMessage::Rollout rollout = pipeline.Play();
    pipeline.Play();
    const Batch& batch = pipeline.Receive(rollout);
    const ReferenceResult want = ReferenceGradients(
        TensorsOf(pipeline), options.model, options.update, SecondUnrolls(pipeline, rollout),
        RecordActivations(pipeline.plan(), compute_, state.weights, batch));

    const UpdateResult result = pipeline.Learn();
    const PpoOptions ppo = one.ppo.value_or(PpoOptions());
    EXPECT_GT(result.max_abs_log_rho, 0.01) << "the batch should be off-policy";
    EXPECT_NEAR(result.total_loss * ppo.minibatches, want.loss, 1e-4 * (1 + std::abs(want.loss)));
    const auto tensors = TensorsOf(pipeline);
    EXPECT_GE(want.gradients.size(), 16);
    for (const auto& [name, gradient] : want.gradients) {
      const at::Tensor sum = Doubles(tensors.at("mean_gradient/" + name).values).div(kShareOfSum);
      EXPECT_LE(RelativeError(sum.div(ppo.epochs), gradient), 1e-4) << name;
    }
  }
}

TEST_P(PpoTest, TheGuardEndsABatchWhereItsDivergenceGrowsTooLarge) {
  const auto [two, after_two] = LearnWith({.epochs = 2});
  const auto [three, after_three] = LearnWith({.epochs = 3});
  // The figure is a mean over the steps, and the first has no divergence.
  const double second = 2 * Diagnostic(after_two, "kl_divergence");
  const double third = 3 * Diagnostic(after_three, "kl_divergence") - second;
  ASSERT_GT(third, 1.1 * second);

  const auto [guarded, result] = LearnWith({.epochs = 9, .max_kl = 0.98 * third});
  EXPECT_EQ(guarded.optimizer_steps, 2);
  EXPECT_EQ(guarded.weights, two.weights);
  EXPECT_EQ(guarded.mean_square, two.mean_square);
  EXPECT_EQ(result.diagnostics, after_two.diagnostics);
  EXPECT_EQ(LearnWith({.epochs = 3, .max_kl = 1.02 * third}).first.weights, three.weights);
  EXPECT_EQ(LearnWith({.epochs = 3, .max_kl = 1e-30}).first.optimizer_steps, 1);
}

INSTANTIATE_TEST_SUITE_P(, PpoTest,
                         testing::Values(Path::kCpu, Path::kCpuThreads, Path::kDeviceOnCpu,
                                         Path::kGpu),
                         PathName);

}  // namespace
}  // namespace springbok
