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
  float trust_region = 0;
  bool normalize_advantages = true;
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
          {"convolutions", model(kShallow, false, tanh, true), PpoOptions()},
          {"V-trace in a trust region", model(kMlp, true, tanh, false), std::nullopt, 5, false},
          {"normalised in a trust region", model(kMlp, false, elu, true), std::nullopt, 5},
          {"PPO in a trust region", model(kMlp, true, tanh, false), renewing, 5}};
}

PipelineOptions SurrogateOptions(const SurrogateCase& one, const Compute& compute) {
  return {.model = one.model,
          .update = {.unroll_length = 12,
                     .batch_size = 3,
                     .loss = {.discounting = 0.9F,
                              .entropy_cost = 0.1F,
                              .lambda = 0.8F,
                              .trust_region = one.trust_region},
                     .optimizer = {kernels::Optimizer::kAdam, 0.9F, 1 - kShareOfSum, 1e-8F},
                     .popart_rate = 0,
                     .normalize_advantages = one.normalize_advantages,
                     .ppo = one.ppo},
          .compute = compute,
          .reward_offset = 4.6F};
}

// Makes the actor seem to have been sure of an object at every fifth step, whether it used that
// head or not. The learner is not.
void LeaveStepsOut(wire::Block& block, std::vector<ReferenceUnroll>& unrolls) {
  const int width = block.logits_size() / block.log_probs_size();
  for (int row = 0; row < block.log_probs_size(); row += 5) {
    const std::span<float> objects(
        block.mutable_logits()->mutable_data() + int64_t{row} * width + 5, 3);
    *std::ranges::min_element(objects) += 60;
    unrolls[row % unrolls.size()].untrusted_steps.insert(row / unrolls.size());
  }
}

float Diagnostic(const UpdateResult& result, std::string_view name) {
  for (const auto& [known, value] : result.diagnostics) {
    if (known == name) return value;
  }
  return NAN;
}

class PpoTest : public PathTest {
 protected:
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
    wire::ActorMessage::Rollout rollout = pipeline.Play();
    pipeline.Play();
    std::vector<ReferenceUnroll> unrolls = SecondUnrolls(pipeline, rollout);
    if (one.trust_region > 0) LeaveStepsOut(*rollout.mutable_block(), unrolls);
    const Batch& batch = pipeline.Receive(rollout);
    const ReferenceResult want =
        ReferenceGradients(TensorsOf(pipeline), options.model, options.update, unrolls,
                           RecordActivations(pipeline.plan(), compute_, state.weights, batch));

    const UpdateResult result = pipeline.Learn();
    const PpoOptions ppo = one.ppo.value_or(PpoOptions());
    EXPECT_GT(result.max_abs_log_rho, 0.01) << "the batch should be off-policy";
    EXPECT_NEAR(result.total_loss * ppo.minibatches, want.loss, 1e-4 * (1 + std::abs(want.loss)));
    if (one.trust_region > 0) {
      EXPECT_FLOAT_EQ(Diagnostic(result, "trusted_share"), 28.0F / 36);
    }
    const auto tensors = TensorsOf(pipeline);
    EXPECT_GE(want.gradients.size(), 15);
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
