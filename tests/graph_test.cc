// Updates that are replayed as CUDA graphs, against the same updates launched kernel by kernel.
#include <gmock/gmock.h>

#include <set>

#include "model/graph_cache.h"
#include "model/staging.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

struct GraphCase {
  const char* name;
  ModelOptions model;
  UpdateOptions update;
  int sync_every = 1;
};

std::vector<GraphCase> GraphCases() {
  const auto model = [](Architecture architecture, bool lstm) {
    return ModelOptions{.architecture = architecture,
                        .use_lstm = lstm,
                        .normalize_input = true,
                        .popart = true,
                        .levels = 3};
  };
  const auto update = [](bool normalize, std::optional<PpoOptions> ppo) {
    return UpdateOptions{.unroll_length = 5,
                         .batch_size = 20,
                         .loss = {.entropy_cost = 0.1F, .trust_region = 5},
                         .optimizer = {kernels::Optimizer::kAdam, 0.99F, 0.9F, 1e-8F},
                         .popart_rate = 0.01,
                         .normalize_advantages = normalize,
                         .ppo = ppo};
  };
  const PpoOptions ppo = {.epochs = 3, .minibatches = 3, .max_kl = 0.05, .renews_advantages = true};
  using enum Architecture;
  return {{"V-trace", model(kDeep, true), update(false, std::nullopt)},
          {"kept gradients", model(kNature, false), update(true, std::nullopt), 3},
          {"PPO", model(kShallow, false), update(true, ppo)},
          {"PPO with an LSTM", model(kMlp, true), update(true, ppo)}};
}

class GraphTest : public PathTest {
 protected:
  GraphTest() { AskForRepeatableGpu(); }
};

TEST_P(GraphTest, WorkIsCalledTwiceAndThenOnlyReplayed) {
  const Pipeline pipeline({.compute = compute_});
  GraphCache graphs(pipeline.plan(), compute_);
  const at::Tensor sum = HostTensor(compute_, {1}, at::kFloat).zero_().to(DeviceOf(compute_));
  for (const bool repeatable : {true, false}) {
    int calls = 0;
    for (int i = 0; i < 5; ++i) graphs.Run({0}, repeatable, [&] { sum.add_(1), ++calls; });
    EXPECT_EQ(calls, repeatable ? 2 : 5);
  }
  EXPECT_EQ(sum.item<float>(), 10);
}

// Everything that may differ between updates does, and two of them are in flight.
TEST_P(GraphTest, ReplayedUpdatesAreTheSameBitForBit) {
  constexpr int kUpdates = 42;
  Compute plain = compute_;
  plain.uses_graphs = false;
  for (const GraphCase& one : GraphCases()) {
    SCOPED_TRACE(one.name);
    Pipeline launched({.model = one.model, .update = one.update, .compute = plain});
    Pipeline replayed({.model = one.model, .update = one.update, .compute = compute_});
    const std::vector<float> first_weights = launched.updater().Snapshot().weights;
    const auto finish = [&] {
      const UpdateResult want = launched.updater().Finish();
      const UpdateResult got = replayed.updater().Finish();
      EXPECT_EQ(got.total_loss, want.total_loss);
      EXPECT_EQ(got.grad_norm, want.grad_norm);
      EXPECT_EQ(got.max_abs_log_rho, want.max_abs_log_rho);
      EXPECT_EQ(got.diagnostics, want.diagnostics);
    };
    std::set<size_t> final_counts;
    for (int i = 0; i < kUpdates; ++i) {
      const wire::ActorMessage::Rollout rollout = launched.Play();
      const bool keeps = (i + 1) % one.sync_every != 0;
      for (Pipeline* pipeline : {&launched, &replayed}) {
        std::vector<FinalObservation>& finals = pipeline->Receive(rollout).finals();
        finals.resize(std::min<size_t>(finals.size(), 20 - i % 7));
        final_counts.insert(finals.size());
        pipeline->updater().Start({.learning_rate = 1e-4F / static_cast<float>(1 + i % 5),
                                   .statistics_share = i / 6 % 2 == 0 ? 0.1 / (1 + i) : 0,
                                   .use = keeps ? GradientUse::kKeep : GradientUse::kSumAndStep,
                                   .widens_input = i % 4 == 3,
                                   .entropy_scale = 1 - static_cast<float>(i) / kUpdates,
                                   .shuffle_seed = static_cast<uint64_t>(i)});
      }
      if (i > 0) finish();
    }
    finish();
    EXPECT_THAT(final_counts, testing::IsSupersetOf({0, 15, 18}));
    const TrainingState want = launched.updater().Snapshot();
    const TrainingState got = replayed.updater().Snapshot();
    EXPECT_TRUE(want.weights != first_weights);
    EXPECT_TRUE(got.weights == want.weights);
    EXPECT_EQ(got.optimizer_steps, want.optimizer_steps);
  }
}

INSTANTIATE_TEST_SUITE_P(, GraphTest, testing::Values(Path::kGpu, Path::kGpuBfloat16), PathName);

}  // namespace
}  // namespace springbok
