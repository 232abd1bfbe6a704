#include <cmath>
#include <numeric>

#include "actors/sampler.h"
#include "learner/sizing.h"
#include "store/checkpoint.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

using testing::HasSubstr;

Spec PongSpec() {
  return {{{"pixels", ObservationKind::kImage, {84, 84, 1}, 4}}, {{.name = "action", .size = 6}}};
}

int64_t CountParameters(const ModelOptions& options) {
  int64_t count = 0;
  for (const ParameterInfo& info : Must(MakePlan(PongSpec(), options)).parameters)
    count += info.size();
  return count;
}

// Counted by hand from the layers in docs/algorithm.md.
TEST(PlanTest, ModelsHaveTheirPublishedSizes) {
  EXPECT_EQ(CountParameters({Architecture::kShallow, false, false}),
            4112 + 8224 + 663808 + 257 * 7);
  EXPECT_EQ(CountParameters({Architecture::kNature, false, false}), 1687719);
  EXPECT_EQ(CountParameters({Architecture::kDeep, true, true}),
            592 + 4 * 2320 + 4640 + 9 * 9248 + 3873 * 256 + 1024 * (263 + 256 + 1) + 257 * 7);
  const Cost cost = CostOf(Must(MakePlan(PongSpec(), {Architecture::kNature})));
  EXPECT_NEAR(cost.acting_flops + cost.forward_flops + cost.backward_flops, 68.2e6, 0.1e6);
}

TEST(PlanTest, SaysWhyAModelDoesNotFit) {
  Spec spec = PongSpec();
  spec.observations[0].shape = {35, 84, 1};
  EXPECT_THAT(ErrorOf(MakePlan(spec, {Architecture::kNature})), IsBadInput("as small as 84 by 35"));
  spec.observations = {{"state", ObservationKind::kVector, {4}}};
  EXPECT_THAT(ErrorOf(MakePlan(spec, {Architecture::kDeep})), IsBadInput("--model=mlp"));
  spec.heads.push_back({"aim", HeadKind::kGaussian, 2, "", {1}});
  EXPECT_THAT(ErrorOf(MakePlan(spec, {Architecture::kMlp})), IsBadInput("with every action"));
}

TEST(SizingTest, NamesWhatDoesNotFitInMemory) {
  const Plan plan = Must(MakePlan(PongSpec(), {}));
  Must(CheckFits(plan, {}, {20, 32}, {}, {2, 16}, 1e9));
  EXPECT_THAT(ErrorOf(CheckFits(plan, {}, {20, 3200}, {}, {2, 16}, 1e9)),
              IsBadInput("--batch_size=3200"));
  EXPECT_THAT(ErrorOf(CheckFits(plan, {}, {20, 32}, {}, {200, 16}, 1e9)),
              IsBadInput("--num_actors=200"));
  EXPECT_THAT(ErrorOf(CheckFits(plan, {}, {20, 32}, {0.5, 1000000, 2000000000}, {}, 1e9)),
              IsBadInput("--replay_bytes=2000000000 needs"));
  Must(CheckFits(plan, {}, {20, 32}, {0.5, 1000000, 200000000}, {}, 1e9));
  Must(CheckFits(plan, {}, {20, 32}, {0.5, 500, 2000000000}, {}, 1e9));
  EXPECT_THAT(ErrorOf(CheckFits(plan, {}, {20, 32}, {0.5, 500, 8}, {}, 1e9)),
              IsBadInput("--replay_bytes=8 is less than"));
  EXPECT_THAT(ErrorOf(CheckFits(plan, {}, {200000, 1}, {}, {}, 1e15)),
              IsBadInput("--unroll_length=200000"));
}

TEST(InitializationTest, IsOrthogonalAndFollowsAllOfTheSeed) {
  const Plan plan = Must(MakePlan(PongSpec(), {Architecture::kShallow}));
  Updater updater(plan, *ComputeFor(Path::kCpu), {1, 1});
  const auto weights = [&](uint64_t seed) {
    updater.Initialize(seed);
    return updater.Snapshot().weights;
  };
  const std::vector<float> first = weights(1);
  EXPECT_TRUE(first == weights(1));
  EXPECT_FALSE(first == weights(1 + (uint64_t{1} << 32)));
  for (const auto& [index, gain] :
       {std::pair(0, std::sqrt(2.0)), std::pair(plan.policy.weight, 0.01)}) {
    const ParameterInfo& info = plan.parameters[index];
    const int64_t length = info.size() / info.shape[0];
    const float* row = &first[info.offset];
    EXPECT_NEAR(std::inner_product(row, row + length, row, 0.0) / (gain * gain), 1, 1e-4);
    EXPECT_NEAR(std::inner_product(row, row + length, row + length, 0.0) / (gain * gain), 0, 1e-4);
  }
}

TEST(StatisticsTest, AreTheMeanAndVarianceOfAllThatWasSeen) {
  Pipeline pipeline(
      {.model = {Architecture::kMlp, false, true, true}, .compute = *ComputeFor(Path::kCpu)});
  for (int batch = 1; batch <= 4; ++batch) {
    pipeline.Receive(pipeline.Play());
    pipeline.Learn(0, 1.0 / batch);
  }
  pipeline.Play();
  double sum = 0;
  double squares = 0;
  for (int column = 0; column < 3; ++column) {
    for (int t = 1; t <= 20; ++t) {
      const double x = pipeline.environment(column).history()[t].before.vector[2];
      sum += x / 60;
      squares += x * x / 60;
    }
  }
  Checkpoint named;
  named.Store(pipeline.plan(), pipeline.updater().Snapshot());
  EXPECT_NEAR(named.tensors.at("weights/torso.vector.mean").values[2], sum, 1e-5);
  EXPECT_NEAR(named.tensors.at("weights/torso.vector.variance").values[2], squares - sum * sum,
              1e-5);
}

TEST(UpdaterTest, PublishesNothingOfAGradientThatIsNotFinite) {
  Pipeline pipeline({.model = {.architecture = Architecture::kMlp, .popart = true, .levels = 3},
                     .update = {5, 3, {kernels::RewardClipping::kNone}},
                     .compute = *ComputeFor(Path::kCpu),
                     .reward_scale = 1e37F});
  const std::string before = *pipeline.updater().Weights()->Pack();
  pipeline.Receive(pipeline.Play());
  const UpdateResult result = pipeline.Learn(0.1F);
  EXPECT_FALSE(std::isfinite(result.grad_norm));
  EXPECT_TRUE(*result.weights->Pack() == before);
}

TEST(UpdaterTest, TwoUpdatesInFlightGiveWhatTwoInTurnGive) {
  const PipelineOptions options = {
      .compute = ComputeFor(Path::kGpu).value_or(*ComputeFor(Path::kDeviceOnCpu))};
  Pipeline in_turn(options);
  Pipeline overlapped(options);
  ASSERT_EQ(overlapped.updater().capacity(), 2);
  std::vector<UpdateResult> want;
  for (int i = 0; i < 2; ++i) {
    const wire::ActorMessage::Rollout rollout = in_turn.Play();
    in_turn.Receive(rollout);
    want.push_back(in_turn.Learn(0.01F));
    overlapped.Receive(rollout);
    overlapped.updater().Start({0.01F});
  }
  EXPECT_FALSE(*want[0].weights->Pack() == *want[1].weights->Pack());
  for (const UpdateResult& expected : want) {
    const UpdateResult got = overlapped.updater().Finish();
    EXPECT_EQ(got.grad_norm, expected.grad_norm);
    EXPECT_TRUE(*got.weights->Pack() == *expected.weights->Pack());
  }
}

TEST(PolicyTest, NeedsWeightsOfItsOwnModel) {
  LocalPolicy policy(Must(MakePlan(PongSpec(), {})), *ComputeFor(Path::kCpu));
  std::vector<float> logits(6);
  EXPECT_THAT(ErrorOf(policy.Evaluate(Batch(PongSpec(), {}), 0, {0, 1}, {}, logits)),
              HasSubstr("no weights"));
  EXPECT_THAT(ErrorOf(policy.Load("short", false)), HasSubstr("have 5 bytes"));
}

}  // namespace
}  // namespace springbok
