// The whole way from environment to gradient, against an agent that was written separately.
#include <cmath>

#include "proto/block_codec.h"
#include "tests/support/pipeline.h"
#include "tests/support/reference_agent.h"
#include "tests/support/reference_loss.h"

namespace springbok {
namespace {

// `--gtest_random_seed=N` tries other weights and observations.
PipelineOptions GradientOptions(Architecture architecture, bool lstm, const Compute& compute) {
  return {.model = {.architecture = architecture,
                    .use_lstm = lstm,
                    .use_last_action_reward = lstm || architecture == Architecture::kNature,
                    .normalize_input = !lstm,
                    .popart = lstm == (architecture != Architecture::kNature),
                    .levels = 3,
                    .pool_tokens = architecture == Architecture::kMlp},
          .update = {.unroll_length = 12,
                     .batch_size = 3,
                     .loss = {.discounting = 0.9F, .entropy_cost = 0.1F, .lambda = 0.8F},
                     .optimizer = kRevealing,
                     .popart_rate = 0},
          .compute = compute,
          .reward_offset = 4.6F,
          .seed = static_cast<uint64_t>(GTEST_FLAG_GET(random_seed)) + 1};
}

// One batch, and the reference's results for it. The second unroll of 12 begins within an episode,
// and has a termination and a truncation. Its 39 rows do not divide into whole chunks. Learning
// from the first unroll leaves stale results in every buffer, and makes the second off-policy.
class GradientComparison {
 public:
  explicit GradientComparison(const PipelineOptions& options)
      : bfloat16_(options.compute.bfloat16),
        bfloat16_core_(bfloat16_ && !options.compute.device_path && options.model.use_lstm),
        pipeline_(options) {
    pipeline_.Receive(pipeline_.Play());
    pipeline_.Learn(/*learning_rate=*/1e-4F);
    rollout_ = pipeline_.Play();
    pipeline_.Play();
    const Batch& batch = pipeline_.Receive(rollout_);
    EXPECT_EQ(batch.finals().size(), 3);
    const TorsoActivations activations = RecordActivations(
        pipeline_.plan(), options.compute, pipeline_.updater().Snapshot().weights, batch);
    want_ = ReferenceGradients(TensorsOf(pipeline_), options.model, options.update,
                               SecondUnrolls(pipeline_, rollout_), activations);
    EXPECT_GE(want_.gradients.size(), 16);
  }

  const ReferenceResult& want() const { return want_; }

  // Computes the learner's gradients, and leaves its weights as they are.
  UpdateResult Learn() {
    pipeline_.Receive(rollout_);
    return pipeline_.Learn();
  }

  // Of the last call of Learn, by parameter.
  std::map<std::string, at::Tensor> Gradients() {
    const auto tensors = TensorsOf(pipeline_);
    std::map<std::string, at::Tensor> gradients;
    for (const auto& [name, unused] : want_.gradients)
      gradients[name] = Doubles(tensors.at("mean_gradient/" + name).values);
    return gradients;
  }

  // Torsos compute in bfloat16, which rounds each layer's result by up to 0.4%. In the
  // deep model's first biases that adds up to 0.7% for the default seed, and to 1.4% for others.
  // On the CPU so do the core's products, which round the gradient of its gates once.
  double Tolerance(const std::string& name) const {
    if (bfloat16_ && name.starts_with("torso.")) return 0.03;
    return bfloat16_core_ ? 0.005 : 1e-4;
  }

  // Each gradient's error as a multiple of its tolerance, so that the comparison fails above 1.
  std::map<std::string, double> Errors(const std::map<std::string, at::Tensor>& gradients) const {
    std::map<std::string, double> errors;
    for (const auto& [name, gradient] : gradients)
      errors[name] = RelativeError(gradient, want_.gradients.at(name)) / Tolerance(name);
    return errors;
  }

 private:
  bool bfloat16_;
  bool bfloat16_core_;
  Pipeline pipeline_;
  wire::ActorMessage::Rollout rollout_;
  ReferenceResult want_;
};

auto AllWithinTolerance() { return testing::Each(testing::Pair(testing::_, testing::Le(1))); }

// Puts the largest of `errors` in the report that `--gtest_output` writes.
void RecordLargest(const std::string& key, const std::map<std::string, double>& errors) {
  const auto& [name, error] =
      *std::ranges::max_element(errors, {}, [](const auto& one) { return one.second; });
  testing::Test::RecordProperty(key, absl::StrCat(error, " ", name));
}

class GradientTest : public testing::TestWithParam<Variant> {};

TEST_P(GradientTest, MatchesAutogradInFloat64) {
  const auto [architecture, lstm, path] = GetParam();
  const std::optional<Compute> compute = ComputeFor(path);
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  const PipelineOptions options = GradientOptions(architecture, lstm, *compute);
  GradientComparison comparison(options);
  const ReferenceResult& want = comparison.want();
  const UpdateResult result = comparison.Learn();
  EXPECT_GT(result.max_abs_log_rho, 0.01) << "the batch should be off-policy";
  EXPECT_NEAR(result.losses.Total(options.update.loss), want.loss,
              1e-4 * (1 + std::abs(want.loss)));

  std::map<std::string, double> forward = want.activation_errors;
  ASSERT_GE(forward.size(), 4);
  for (auto& [layer, error] : forward) error /= comparison.Tolerance(layer);
  const std::map<std::string, double> backward = comparison.Errors(comparison.Gradients());
  EXPECT_THAT(forward, AllWithinTolerance());
  EXPECT_THAT(backward, AllWithinTolerance());
  RecordLargest("activations", forward);
  RecordLargest("gradients", backward);
}

INSTANTIATE_TEST_SUITE_P(, GradientTest, EveryVariant(), VariantName);

constexpr float kFaultFactor = 1.05F;

template <float kernels::LossOptions::* option>
void LossWithWrongOption(const kernels::LossArgs& args) {
  kernels::LossArgs wrong = args;
  wrong.options.*option *= kFaultFactor;
  kernels::SimdBackend().loss(wrong);
}

// The logits' gradient is the policy term plus the entropy term, and only the first ends up scaled.
void LossWithWrongPolicyTerm(const kernels::LossArgs& args) {
  kernels::LossArgs wrong = args;
  wrong.options.entropy_cost /= kFaultFactor;
  kernels::SimdBackend().loss(wrong);
  for (int i = 0; i < args.steps * args.columns * args.width; ++i) args.d_logits[i] *= kFaultFactor;
}

// Scales the gradient that the core's LSTM passes back to the step before. The reader's is right.
void LstmWithWrongRecurrence(const kernels::LstmBackwardArgs& args) {
  std::vector<float> carried(args.d_carried_hidden,
                             args.d_carried_hidden + int64_t{args.rows} * args.units);
  for (float& gradient : carried) gradient *= args.units == kLstmUnits ? kFaultFactor : 1;
  kernels::LstmBackwardArgs wrong = args;
  wrong.d_carried_hidden = carried.data();
  kernels::SimdBackend().lstm_backward(wrong);
}

std::map<std::string, kernels::Backend> FaultyBackends() {
  using kernels::LossOptions;
  std::map<std::string, kernels::Backend> faulty;
  const auto add = [&](const std::string& term) -> kernels::Backend& {
    return faulty[term] = kernels::SimdBackend();
  };
  add("policy").loss = LossWithWrongPolicyTerm;
  add("baseline").loss = LossWithWrongOption<&LossOptions::baseline_cost>;
  add("entropy").loss = LossWithWrongOption<&LossOptions::entropy_cost>;
  add("discount").loss = LossWithWrongOption<&LossOptions::discounting>;
  add("trace").loss = LossWithWrongOption<&LossOptions::lambda>;
  add("recurrence").lstm_backward = LstmWithWrongRecurrence;
  return faulty;
}

class GradientFaultTest : public testing::TestWithParam<Path> {};

TEST_P(GradientFaultTest, AnErrorOfFivePercentInAnyTermFailsTheComparison) {
  std::optional<Compute> compute = ComputeFor(GetParam());
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  kernels::Backend backend = kernels::SimdBackend();
  compute->kernels = &backend;
  GradientComparison comparison(GradientOptions(Architecture::kDeep, /*lstm=*/true, *compute));
  for (const auto& [term, faulty] : FaultyBackends()) {
    backend = faulty;
    comparison.Learn();
    const std::map<std::string, double> errors = comparison.Errors(comparison.Gradients());
    EXPECT_THAT(errors, testing::Not(AllWithinTolerance())) << term;
    RecordLargest(term, errors);
  }

  backend = kernels::SimdBackend();
  comparison.Learn();
  const std::map<std::string, at::Tensor> right = comparison.Gradients();
  EXPECT_THAT(comparison.Errors(right), AllWithinTolerance());
  for (const auto& [name, gradient] : right) {
    for (const float factor : {kFaultFactor, 2 - kFaultFactor}) {
      EXPECT_THAT(comparison.Errors({{name, gradient.mul(factor)}}),
                  testing::Not(AllWithinTolerance()));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, GradientFaultTest, testing::Values(Path::kCpu, Path::kCpuBfloat16),
                         PathName);

// Hessel et al.'s equations 6 and 13, with their second moment, in float64.
TEST(PopArtTest, StatisticsFollowEachLevelsTargetsAndOutputsArePreserved) {
  constexpr double kRate = 0.3;
  for (const Path path : {Path::kCpu, Path::kDeviceOnCpu, Path::kGpu}) {
    const std::optional<Compute> compute = ComputeFor(path);
    if (!compute) continue;
    const PipelineOptions options = {
        .model = {.architecture = Architecture::kMlp, .popart = true, .levels = 3},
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

    for (int level = 0; level < 3; ++level) {
      std::vector<double> targets;
      for (size_t i = 0; i < unrolls.size(); ++i) {
        if (unrolls[i].level == level)
          std::ranges::copy(want.targets[i], std::back_inserter(targets));
      }
      ASSERT_EQ(targets.size(), (std::array{24U, 0U, 12U}[level]));
      const double kept = std::pow(1 - kRate, targets.size() / 12.0);
      const double old_mean = before.at("weights/value.mean").values[level];
      double mean = kept * old_mean;
      double moment =
          kept * (before.at("weights/value.variance").values[level] + old_mean * old_mean);
      for (const double target : targets) {
        mean += (1 - kept) * target / targets.size();
        moment += (1 - kept) * target * target / targets.size();
      }
      EXPECT_NEAR(after.at("weights/value.mean").values[level], mean, 1e-4);
      EXPECT_NEAR(after.at("weights/value.variance").values[level], moment - mean * mean, 1e-3);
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
                       .update = {.unroll_length = 8, .batch_size = 3},
                       .compute = *compute});
    const auto before = TensorsOf(pipeline);
    for (int update = 0; update < 6; ++update) {
      pipeline.Receive(pipeline.Play());
      pipeline.updater().Start({.learning_rate = 1e-9F, .widens_input = true});
      pipeline.updater().Finish();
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
  const wire::ActorMessage::Rollout rollout = single.Play();
  single.Receive(rollout);
  Must(DecodeBlock(rollout.block(), doubled.Receive(rollout), /*to=*/2));
  const UpdateResult once = single.Learn();
  const UpdateResult twice = doubled.Learn();
  EXPECT_NEAR(twice.grad_norm / once.grad_norm, 2, 1e-4);
  EXPECT_NEAR(twice.losses.policy / once.losses.policy, 2, 1e-4);
  EXPECT_NEAR(twice.losses.baseline / once.losses.baseline, 2, 1e-4);
  EXPECT_NEAR(twice.losses.entropy / once.losses.entropy, 2, 1e-4);
}

}  // namespace
}  // namespace springbok
