// The fused network against the same plan in LibTorch's operations, with autograd's gradients.
#include "model/fused_network.h"

#include "check/random_weights.h"
#include "model/network.h"
#include "tests/support/pipeline.h"
#include "tests/support/reference_loss.h"

namespace springbok {
namespace {

// Stacked frames, a mask, a head that is not always used, and Gaussian values.
Spec CrowdedSpec() {
  return {{{"seen", ObservationKind::kVector, {5}, 3}, {"legal", ObservationKind::kMask, {4}}},
          {{.name = "verb", .size = 4, .mask = "legal"},
           {.name = "object", .size = 3, .used_with = {1}},
           {"aim", HeadKind::kGaussian, 2}}};
}

// Enough rows for several parts, which end within a row of the batch.
Batch CrowdedBatch() {
  Batch batch(CrowdedSpec(), {.steps = 30, .columns = 111, .levels = 3});
  const BatchView& view = batch.view();
  Random random(1);
  for (int column = 0; column < view.columns; ++column) {
    view.levels[column] = random.Below(3);
    const std::span<std::byte> frames = batch.Frames(0, column);
    for (float& x : std::span(reinterpret_cast<float*>(frames.data()), frames.size() / 4))
      x = static_cast<float>(random.Normal());
    for (std::byte& allowed : batch.Frames(1, column)) allowed = std::byte{random.Below(4) > 0};
    for (int t = 0; t <= view.steps; ++t) {
      view.rewards[view.row(t, column)] = static_cast<float>(random.Normal());
      view.outcomes[view.row(t, column)] = static_cast<Outcome>(random.Below(5) / 4);
      const int verb = random.Below(4);
      std::ranges::copy(std::array{verb, verb == 1 ? random.Below(3) : kUnused, kUnused},
                        batch.Choices(t, column).begin());
      for (float& value : batch.Values(t, column)) value = static_cast<float>(random.Normal());
      batch.LinkStacks(t, {column, 1});
    }
  }
  return batch;
}

// The outputs, and then each parameter's gradient.
std::map<std::string, at::Tensor> ResultsOf(const Plan& plan, const Compute& compute) {
  Network network(plan, compute);
  Parameters& parameters = network.parameters();
  const Batch batch = CrowdedBatch();
  const int64_t learnt = batch.view().rows() - batch.view().columns;
  std::map<std::string, at::Tensor> results;
  for (const uint64_t seed : {1, 2}) {  // Nothing of the first weights may be left.
    parameters.Initialize(seed);
    RandomizeWeights(plan, seed, /*policy_gain=*/100,
                     {parameters.master().data_ptr<float>(), static_cast<size_t>(plan.total_size)});
    parameters.Commit();
    const Network::Outputs outputs = network.Forward(batch.view(), /*training=*/true);
    const at::Tensor masked = outputs.logits.eq(kMaskedLogit);
    results = {{"masks", masked},
               {"logits", outputs.logits.masked_fill(masked, 0)},
               {"acted", network.Act(batch.view()).logits.masked_fill(masked, 0)},
               {"values", outputs.values}};
    // These gradients do not cancel in the sum over the rows, nor jump when an output is rounded.
    network.Backward(results["logits"].narrow(0, 0, learnt).tanh(),
                     outputs.values.narrow(0, 0, learnt).sigmoid());
  }
  for (int i = 0; i < std::ssize(plan.parameters); ++i) {
    if (plan.parameters[i].role != Role::kStatistic)
      results[plan.parameters[i].name] = parameters.Gradient(i).clone();
  }
  return results;
}

class FusedNetworkTest : public testing::TestWithParam<Path> {};

TEST_P(FusedNetworkTest, GivesTheOutputsAndGradientsOfSeparateLayers) {
  const std::vector<ModelOptions> models = {
      {.architecture = Architecture::kMlp},
      {.architecture = Architecture::kMlp,
       .normalize_input = true,
       .popart = true,
       .levels = 3,
       .mlp = {{40, 24}, Activation::kTanh},
       .separate_value = true,
       .state_dependent_deviation = false},
      {.architecture = Architecture::kMlp,
       .use_last_action_reward = false,
       .mlp = {{70}, Activation::kElu},
       .separate_value = true},
      {.architecture = Architecture::kMlp,
       .mlp = {{70, 24}, Activation::kTanh, /*layer_norm=*/true},
       .separate_value = true}};
  for (const ModelOptions& model : models) {
    const Plan plan = Must(MakePlan(CrowdedSpec(), model));
    const std::optional<Compute> compute = ComputeFor(GetParam());
    if (!compute || !FusedNetwork::Suits(plan, *compute))
      GTEST_SKIP() << "this machine lacks the hardware";
    const auto fused = ResultsOf(plan, *compute);
    EXPECT_TRUE(ResultsOf(plan, *compute).at("policy.weight").equal(fused.at("policy.weight")));
    for (const auto& [name, want] : ResultsOf(plan, {.device_path = true})) {
      EXPECT_LT(RelativeError(fused.at(name).to(at::kDouble), want.to(at::kDouble)),
                compute->bfloat16 ? 0.03 : 1e-4)
          << name << " of model " << &model - models.data();
    }
  }
}

// The weights after some updates, in which the statistics move far.
at::Tensor WeightsAfterUpdates(const Compute& compute, const std::optional<PpoOptions>& ppo) {
  const Plan plan = Must(MakePlan(CrowdedSpec(), {.architecture = Architecture::kMlp,
                                                  .normalize_input = true,
                                                  .popart = true,
                                                  .levels = 3,
                                                  .mlp = {{24}, Activation::kTanh}}));
  Batch batch = CrowdedBatch();
  const BatchView& view = batch.view();
  for (int column = 0; column < view.columns; ++column)
    std::ranges::fill(batch.Frames(1, column), std::byte{1});
  std::fill_n(view.log_probs, view.rows() - view.columns, -4.0F);
  for (float& reward : std::span(view.rewards, view.rows())) reward = 10 + 5 * reward;
  Updater updater(plan, compute,
                  {.unroll_length = view.steps,
                   .batch_size = view.columns,
                   .loss = {.reward_clipping = kernels::RewardClipping::kNone},
                   .popart_rate = 0.01,
                   .ppo = ppo});
  updater.Initialize(1);
  const std::vector<float> first = updater.Snapshot().weights;
  for (uint64_t update = 0; update < 3; ++update) {
    std::ranges::copy(batch.bytes(), updater.next_batch().bytes().begin());
    updater.Start({.learning_rate = 1e-3F, .statistics_share = 0.5, .shuffle_seed = update});
    updater.Finish();
  }
  return Doubles(updater.Snapshot().weights).sub(Doubles(first)).narrow(0, 0, plan.matrices_size);
}

// It works on copies of the weights, which must follow every change within an update.
TEST(FusedUpdateTest, MovesTheWeightsAsSeparateLayersDo) {
  const Compute fused = *ComputeFor(Path::kCpu);
  for (const std::optional<PpoOptions>& ppo :
       {std::optional<PpoOptions>(), std::optional(PpoOptions{2, 2, 0.2F, 0, true})}) {
    EXPECT_LT(RelativeError(WeightsAfterUpdates(fused, ppo),
                            WeightsAfterUpdates({.device_path = true}, ppo)),
              1e-3)
        << (ppo ? "PPO" : "V-trace");
  }
}

INSTANTIATE_TEST_SUITE_P(, FusedNetworkTest,
                         testing::Values(Path::kCpu, Path::kCpuThreads, Path::kCpuBfloat16),
                         PathName);

TEST(FusedChoiceTest, SuitsSmallDenseNetworksOnTheCpuOnly) {
  const auto suits = [](ModelOptions model, const Compute& compute = {}) {
    model.architecture = Architecture::kMlp;
    return FusedNetwork::Suits(Must(MakePlan(CrowdedSpec(), model)), compute);
  };
  EXPECT_TRUE(suits({}));
  EXPECT_FALSE(suits({}, {.device_path = true}));
  EXPECT_FALSE(suits({.use_lstm = true}));
  EXPECT_TRUE(suits({.mlp = {.layer_norm = true}}));
  EXPECT_FALSE(suits({.mlp = {{1024, 1024}}}));
}

}  // namespace
}  // namespace springbok
