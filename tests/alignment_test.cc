// With the actor's own weights, the learner must find the actor's own log-probabilities.
#include <algorithm>
#include <functional>
#include <map>

#include "proto/block_codec.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

class AlignmentTest : public testing::TestWithParam<Variant> {};

// Unrolls of 5 and episodes of 7: in seven unrolls an episode ends at every position.
TEST_P(AlignmentTest, LogProbabilitiesAgreeAtEveryStep) {
  const auto [architecture, lstm, path] = GetParam();
  const std::optional<Compute> compute = ComputeFor(path);
  if (!compute) GTEST_SKIP() << "this machine lacks the hardware";
  Pipeline pipeline(
      {.model = {architecture, lstm, true, /*normalize_input=*/lstm}, .compute = *compute});
  float least_likely = 0;
  float likeliest = -100;
  for (int unroll = 0; unroll < 8; ++unroll) {
    const wire::ActorMessage::Rollout rollout = pipeline.Play();
    pipeline.Receive(rollout);
    EXPECT_LE(pipeline.Learn().max_abs_log_rho,
              compute->bfloat16 ? kBfloat16Tolerance : kFloat32Tolerance)
        << "in unroll " << unroll;
    least_likely = std::min(least_likely, std::ranges::min(rollout.block().log_probs()));
    likeliest = std::max(likeliest, std::ranges::max(rollout.block().log_probs()));
  }
  EXPECT_GT(likeliest - least_likely, 1.5) << "a near-uniform policy would hide a fault";
}

INSTANTIATE_TEST_SUITE_P(, AlignmentTest, EveryVariant(), VariantName);

// The test above would be worth little if these passed it.
TEST(MisalignmentTest, EachShiftByOneIsCaught) {
  using Damage = std::function<void(wire::Block&, const wire::Block& next)>;
  const auto rotate = [](auto& field) {
    std::rotate(field.begin(), field.begin() + PipelineOptions().update.batch_size, field.end());
  };
  const std::map<std::string, Damage> damages = {
      {"state", [](auto& block, const auto& next) { *block.mutable_state() = next.state(); }},
      {"log_probs", [&](auto& block, const auto&) { rotate(*block.mutable_log_probs()); }},
      {"rewards", [&](auto& block, const auto&) { rotate(*block.mutable_rewards()); }},
      {"previous action", [](auto& block, const auto&) {
         block.set_choices(0, block.choices(0) == 0 ? 3 : 0);
         block.set_choices(1, kUnused);
       }}};
  for (const auto& [name, damage] : damages) {
    Pipeline pipeline({.compute = *ComputeFor(Path::kCpu)});
    pipeline.Play();
    wire::ActorMessage::Rollout rollout = pipeline.Play();
    damage(*rollout.mutable_block(), pipeline.Play().block());
    pipeline.Receive(rollout);
    EXPECT_GT(pipeline.Learn().max_abs_log_rho, 100 * kFloat32Tolerance) << name;
  }
  Pipeline pipeline({.compute = *ComputeFor(Path::kCpu)});
  const BatchView& batch = pipeline.Receive(pipeline.Play()).view();
  std::copy(batch.choices + 2 * batch.row(2, 0), batch.choices + 2 * batch.rows(),
            batch.choices + 2 * batch.row(1, 0));
  EXPECT_GT(pipeline.Learn().max_abs_log_rho, 100 * kFloat32Tolerance) << "actions";
}

TEST(TrustRegionTest, HoldsEveryStepOfTheLearnersOwnPolicyAndNoneThatIsShifted) {
  PipelineOptions options = {.compute = *ComputeFor(Path::kCpu)};
  options.update.loss.trust_region = 1e-4F;
  Pipeline pipeline(options);
  const auto trusted_share = [&](const wire::ActorMessage::Rollout& rollout) {
    pipeline.Receive(rollout);
    return pipeline.Learn().diagnostics.at(0).second;
  };
  for (int unroll = 0; unroll < 8; ++unroll) EXPECT_EQ(trusted_share(pipeline.Play()), 1);
  wire::ActorMessage::Rollout rollout = pipeline.Play();
  auto& logits = *rollout.mutable_block()->mutable_logits();
  std::rotate(logits.begin(), logits.begin() + logits.size() / 5, logits.end());
  EXPECT_EQ(trusted_share(rollout), 0);

  logits.Set(7, NAN);
  EXPECT_THAT(ErrorOf(DecodeBlock(rollout.block(), pipeline.updater().next_batch())),
              IsBadInput("logit"));
  logits.Clear();
  EXPECT_THAT(ErrorOf(DecodeBlock(rollout.block(), pipeline.updater().next_batch())),
              IsBadInput("sizes"));
}

TEST(StatisticsTest, TravelWithTheWeights) {
  Pipeline pipeline(
      {.model = {Architecture::kShallow, false, true, true}, .compute = *ComputeFor(Path::kCpu)});
  pipeline.Receive(pipeline.Play());
  EXPECT_LE(pipeline.Learn(0, /*statistics_share=*/0.5).max_abs_log_rho, kFloat32Tolerance);
  pipeline.Receive(pipeline.Play());
  EXPECT_GT(pipeline.Learn().max_abs_log_rho, 100 * kFloat32Tolerance);
  pipeline.SendWeights();
  pipeline.Receive(pipeline.Play());
  EXPECT_LE(pipeline.Learn().max_abs_log_rho, kFloat32Tolerance);
}

}  // namespace
}  // namespace springbok
