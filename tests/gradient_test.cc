// The whole way from environment to gradient, against an agent that was written separately.
#include <cmath>

#include "store/checkpoint.h"
#include "tests/support/pipeline.h"
#include "tests/support/reference_agent.h"

namespace springbok {
namespace {

double RelativeError(const std::vector<float>& got, const std::vector<double>& want) {
  double error = 0;
  double size = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    error += std::pow(got.at(i) - want[i], 2);
    size += want[i] * want[i];
  }
  return std::sqrt(error / size);
}

// For the second rollout of a pipeline, after its third has been played.
std::vector<ReferenceUnroll> SecondUnrolls(const Pipeline& pipeline,
                                           const wire::ActorMessage::Rollout& rollout) {
  std::vector<ReferenceUnroll> unrolls;
  for (int column = 0; const wire::Unroll& unroll : rollout.unrolls()) {
    const int steps = unroll.log_probs_size();
    unrolls.push_back(
        {std::span(pipeline.environment(column++).history()).subspan(steps, steps + 1),
         {unroll.state().begin(), unroll.state().end()},
         {unroll.log_probs().begin(), unroll.log_probs().end()},
         unroll.task_id()});
  }
  return unrolls;
}

std::map<std::string, StoredTensor> TensorsOf(Pipeline& pipeline) {
  Checkpoint named;
  named.Store(pipeline.plan(), pipeline.updater().Snapshot());
  return named.tensors;
}

// The second unroll of 12 begins within an episode, and has a termination and a truncation. Its 39
// rows do not divide into whole chunks. The first leaves stale results behind in every buffer.
// Returns the error of each parameter's gradient, and of the loss.
std::map<std::string, double> ErrorsOf(const PipelineOptions& options, uint64_t seed) {
  Pipeline pipeline(options);
  pipeline.Randomize(seed);
  pipeline.SendWeights();
  pipeline.Receive(pipeline.Play());
  pipeline.Learn(/*learning_rate=*/1e-4F);
  const wire::ActorMessage::Rollout rollout = pipeline.Play();
  EXPECT_EQ(pipeline.Receive(rollout).finals().size(), 3);
  const UpdateResult result = pipeline.Learn();
  EXPECT_GT(result.max_abs_log_rho, 0.01) << "the batch should be off-policy";

  pipeline.Play();
  const auto tensors = TensorsOf(pipeline);
  const ReferenceResult want = ReferenceGradients(tensors, options.model, options.update.loss,
                                                  SecondUnrolls(pipeline, rollout));
  EXPECT_GE(want.gradients.size(), 16);
  const double loss = result.losses.Total(options.update.loss);
  std::map<std::string, double> errors = {
      {"loss", std::abs(loss - want.loss) / (1 + std::abs(want.loss))}};
  for (const auto& [name, gradient] : want.gradients) {
    errors[name] = RelativeError(tensors.at("mean_gradient/" + name).values, gradient);
  }
  return errors;
}

class GradientTest : public testing::TestWithParam<Variant> {};

// A ReLU or a maximum that rounding tips the other way changes a whole term. In bfloat16 there are
// always some. In float32 the deep model has one in about every other draw of weights, whereas a
// fault would spoil every draw.
TEST_P(GradientTest, MatchesAutogradInFloat64) {
  const auto [architecture, lstm, path] = GetParam();
  const std::optional<Compute> compute = ComputeFor(path);
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  const PipelineOptions options = {
      .model = {.architecture = architecture,
                .use_lstm = lstm,
                .use_last_action_reward = lstm || architecture == Architecture::kNature,
                .normalize_input = !lstm,
                .popart = lstm == (architecture != Architecture::kNature),
                .tasks = 3,
                .pool_tokens = architecture == Architecture::kMlp},
      .update = {.unroll_length = 12,
                 .batch_size = 3,
                 .loss = {.discounting = 0.9F, .entropy_cost = 0.1F, .lambda = 0.8F},
                 .optimizer = kRevealing,
                 .popart_rate = 0},
      .compute = *compute,
      .reward_offset = 4.6F};
  const auto all_within = [](double tolerance) {
    return testing::Each(testing::Pair(testing::_, testing::Le(tolerance)));
  };
  std::map<std::string, double> errors;
  for (uint64_t seed = 1; seed <= 12; ++seed) {
    errors = ErrorsOf(options, seed);
    ASSERT_THAT(errors, all_within(compute->bfloat16 ? 0.25 : 0.05));
    if (compute->bfloat16 || testing::Value(errors, all_within(1e-4))) return;
  }
  EXPECT_THAT(errors, all_within(1e-4));
}

INSTANTIATE_TEST_SUITE_P(, GradientTest, EveryVariant(), VariantName);

// Hessel et al.'s equations 6 and 13, with their second moment, in float64.
TEST(PopArtTest, StatisticsFollowEachTasksTargetsAndOutputsArePreserved) {
  constexpr double kRate = 0.3;
  for (const Path path : {Path::kCpu, Path::kDeviceOnCpu, Path::kGpu}) {
    const std::optional<Compute> compute = ComputeFor(path);
    if (!compute) continue;
    const PipelineOptions options = {
        .model = {.architecture = Architecture::kMlp, .popart = true, .tasks = 3},
        .update = {.unroll_length = 12, .batch_size = 3, .popart_rate = kRate},
        .compute = *compute};
    Pipeline pipeline(options);
    pipeline.Play();
    const wire::ActorMessage::Rollout rollout = pipeline.Play();
    pipeline.Play();
    const std::vector<ReferenceUnroll> unrolls = SecondUnrolls(pipeline, rollout);
    const auto before = TensorsOf(pipeline);
    const ReferenceResult want = ReferenceGradients(before, options.model, {}, unrolls);
    pipeline.Receive(rollout);
    pipeline.Learn();
    const auto after = TensorsOf(pipeline);

    for (int task = 0; task < 3; ++task) {
      std::vector<double> targets;
      for (size_t i = 0; i < unrolls.size(); ++i) {
        if (unrolls[i].task == task)
          std::ranges::copy(want.targets[i], std::back_inserter(targets));
      }
      ASSERT_EQ(targets.size(), (std::array{24U, 0U, 12U}[task]));
      const double kept = std::pow(1 - kRate, targets.size() / 12.0);
      const double old_mean = before.at("weights/value.mean").values[task];
      double mean = kept * old_mean;
      double moment =
          kept * (before.at("weights/value.variance").values[task] + old_mean * old_mean);
      for (const double target : targets) {
        mean += (1 - kept) * target / targets.size();
        moment += (1 - kept) * target * target / targets.size();
      }
      EXPECT_NEAR(after.at("weights/value.mean").values[task], mean, 1e-4);
      EXPECT_NEAR(after.at("weights/value.variance").values[task], moment - mean * mean, 1e-3);
    }
    const ReferenceResult again = ReferenceGradients(after, options.model, {}, unrolls);
    for (size_t i = 0; i < unrolls.size(); ++i) {
      EXPECT_THAT(again.targets[i], testing::Pointwise(testing::DoubleNear(1e-5), want.targets[i]));
    }
  }
}

// Pixels are noise from 0 to 255 around random means, and the vector is never clamped.
TEST(WideningTest, RaisesAVarianceUntilNothingIsClampedAndNoFurther) {
  for (const Path path : {Path::kCpu, Path::kDeviceOnCpu, Path::kGpu}) {
    const std::optional<Compute> compute = ComputeFor(path);
    if (!compute) continue;
    Pipeline pipeline({.model = {.architecture = Architecture::kMlp, .normalize_input = true},
                       .update = {.unroll_length = 8, .batch_size = 3, .widen_input = true},
                       .compute = *compute});
    const auto before = TensorsOf(pipeline);
    for (int update = 0; update < 24; ++update) {
      pipeline.Receive(pipeline.Play());
      pipeline.Learn(/*learning_rate=*/1e-9F);
    }
    const auto after = TensorsOf(pipeline);
    for (const char* name : {"image.mean", "vector.mean", "vector.variance"}) {
      const std::string tensor = absl::StrCat("weights/torso.", name);
      EXPECT_EQ(after.at(tensor).values, before.at(tensor).values);
    }
    const std::vector<float>& was = before.at("weights/torso.image.variance").values;
    const std::vector<float>& is = after.at("weights/torso.image.variance").values;
    for (size_t i = 0; const float mean : before.at("weights/torso.image.mean").values) {
      const float enough =
          std::max<float>(std::pow(std::max(mean, 255 - mean) / 5, 2) - 25, was[i]);
      ASSERT_THAT(is[i++], testing::AllOf(testing::Le(enough * 1.001), testing::Ge(enough / 3)));
    }
  }
}

TEST(LossScaleTest, TwiceTheBatchIsTwiceTheLossesAndTheGradient) {
  const Compute compute = *ComputeFor(Path::kCpu);
  Pipeline single({.update = {10, 2}, .compute = compute});
  Pipeline doubled({.update = {10, 4}, .compute = compute});
  wire::ActorMessage::Rollout rollout = single.Play();
  single.Receive(rollout);
  rollout.MergeFrom(wire::ActorMessage::Rollout(rollout));
  doubled.Receive(rollout);
  const UpdateResult once = single.Learn();
  const UpdateResult twice = doubled.Learn();
  EXPECT_NEAR(twice.grad_norm / once.grad_norm, 2, 1e-4);
  EXPECT_NEAR(twice.losses.policy / once.losses.policy, 2, 1e-4);
  EXPECT_NEAR(twice.losses.baseline / once.losses.baseline, 2, 1e-4);
  EXPECT_NEAR(twice.losses.entropy / once.losses.entropy, 2, 1e-4);
}

}  // namespace
}  // namespace springbok
