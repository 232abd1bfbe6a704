// Several learners against one.
#include <cmath>

#include "tests/support/groups.h"
#include "tests/support/pipeline.h"

namespace springbok {
namespace {

using Rollouts = std::vector<wire::ActorMessage::Rollout>;

// Each learner's batches in a round, and what it does with them.
struct Rounds {
  int sync_every = 1;
  SyncMode mode = SyncMode::kGlobal;
};

PipelineOptions OptionsFor(int batch_size) {
  return {.model = {Architecture::kMlp, true, true, /*normalize_input=*/true, /*popart=*/true,
                    /*levels=*/2},
          .update = {5,
                     batch_size,
                     {},
                     {kernels::Optimizer::kAdam, 0.9F, 0.5F, 0.1F, /*max_grad_norm=*/0.5F},
                     0.1}};
}

Rollouts Play(int count) {
  Pipeline player(OptionsFor(4));
  Rollouts rollouts;
  while (std::ssize(rollouts) < count) rollouts.push_back(player.Play());
  return rollouts;
}

// Each rollout in `parts` pieces, of which a learner takes every `step`th from `first` on.
Rollouts Share(const Rollouts& whole, int parts, int first, int step) {
  Rollouts own;
  Pipeline decoder(OptionsFor(4));
  for (const wire::ActorMessage::Rollout& rollout : whole) {
    const int size = ColumnsOf(rollout.block()) / parts;
    const Batch& batch = decoder.Receive(rollout);
    for (int part = first; part < parts; part += step) {
      const Columns piece = {part * size, size};
      EncodeBlock(batch, {&piece, 1}, Compression::kLz4, *own.emplace_back().mutable_block());
    }
  }
  return own;
}

TrainingState Learn(PipelineOptions options, const Rollouts& rollouts, double share,
                    Rounds rounds = {}, Group* group = nullptr) {
  options.group = group;
  Pipeline pipeline(options);
  const UpdateSchedule schedule(
      {.sync_every = rounds.sync_every, .sync_mode = rounds.mode, .total_frames = 1});
  for (int number = 0; const wire::ActorMessage::Rollout& rollout : rollouts) {
    pipeline.Receive(rollout);
    pipeline.updater().Start({0.01F, share, schedule.At(number++).step.use});
    const UpdateResult result = pipeline.updater().Finish();
    if (result.weights != nullptr) {
      EXPECT_FALSE(result.grad_norm <= 1) << "clipping should be active";
    }
  }
  return pipeline.updater().Snapshot();
}

std::array<TrainingState, 2> LearnTogether(const PipelineOptions& options, const Rollouts& whole,
                                           int parts, double share, Rounds rounds = {}) {
  std::array<TrainingState, 2> states;
  RunGroup({.size = 2}, [&](Group& group) {
    UseThreads(1);
    states[group.rank()] =
        Learn(options, Share(whole, parts, group.rank(), 2), share, rounds, &group);
  });
  return states;
}

float LargestGap(const std::vector<float>& a, const std::vector<float>& b) {
  float gap = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const float own = std::abs(a[i] - b.at(i)) / std::max(std::abs(a[i]), 1.0F);
    if (!(own <= gap)) gap = std::isnan(own) ? INFINITY : own;
  }
  return gap;
}

TEST(GroupTest, TwoLearnersWithABatchMatchOneWithTwice) {
  const Rollouts rollouts = Play(10);
  const TrainingState one = Learn(OptionsFor(4), rollouts, 0.1);
  const auto [first, second] = LearnTogether(OptionsFor(2), rollouts, 2, 0.1);
  EXPECT_EQ(LargestGap(first.weights, second.weights), 0);
  EXPECT_EQ(LargestGap(first.mean_square, second.mean_square), 0);
  EXPECT_LT(LargestGap(first.weights, one.weights), 1e-5);
  EXPECT_LT(LargestGap(first.mean_gradient, one.mean_gradient), 1e-5);
  EXPECT_GT(LargestGap(Learn(OptionsFor(2), Share(rollouts, 2, 0, 2), 0.1).weights, one.weights),
            1e-3);
}

TEST(GroupTest, TwoLearnersNormaliseAdvantagesAndEndPposEpochsAsOne) {
  const Rollouts rollouts = Play(3);
  const PpoOptions guarded = {.epochs = 8, .max_kl = 0.08, .renews_advantages = true};
  for (const std::optional<PpoOptions>& ppo : {std::optional<PpoOptions>(), {guarded}}) {
    const auto options = [&](int batch_size) {
      PipelineOptions all = OptionsFor(batch_size);
      all.update.normalize_advantages = true;
      all.update.ppo = ppo;
      return all;
    };
    const TrainingState one = Learn(options(4), rollouts, 0.1);
    const auto [first, second] = LearnTogether(options(2), rollouts, 2, 0.1);
    EXPECT_EQ(LargestGap(first.weights, second.weights), 0);
    EXPECT_LT(LargestGap(first.weights, one.weights), 1e-5);
    EXPECT_EQ(first.optimizer_steps, one.optimizer_steps);
    if (!ppo) continue;
    EXPECT_THAT(one.optimizer_steps, testing::AllOf(testing::Gt(3), testing::Lt(24)));
  }
}

TEST(GroupTest, LearnersOnUnlikeDevicesEndPposEpochsTogether) {
  const Rollouts rollouts = Play(3);
  std::array<int64_t, 2> steps = {};
  RunGroup({.size = 2}, [&](Group& group) {
    UseThreads(1);
    PipelineOptions options = OptionsFor(2);
    options.update.ppo = {.epochs = 8, .max_kl = 1e-30};
    options.compute.device_path = group.rank() == 1;
    steps[group.rank()] =
        Learn(options, Share(rollouts, 2, group.rank(), 2), 0.1, {}, &group).optimizer_steps;
  });
  EXPECT_THAT(steps, testing::Each(3));
}

TEST(GroupTest, GlobalSyncIsOneUpdateFromAllBatches) {
  const Rollouts rollouts = Play(5);
  const auto [first, second] = LearnTogether(OptionsFor(1), rollouts, 4, 0.1, {2});
  EXPECT_EQ(first.optimizer_steps, 5);
  EXPECT_LT(LargestGap(second.weights, Learn(OptionsFor(4), rollouts, 0.1).weights), 1e-5);
}

TEST(GroupTest, LocalSyncAveragesWhatEachLearntAlone) {
  const Rollouts rollouts = Play(3);
  const PipelineOptions options = OptionsFor(2);
  std::vector<float> mean = Learn(options, Share(rollouts, 2, 0, 2), 0).weights;
  for (size_t i = 0; const float other : Learn(options, Share(rollouts, 2, 1, 2), 0).weights) {
    mean[i] = (mean[i] + other) / 2;
    ++i;
  }
  for (const TrainingState& state : LearnTogether(options, rollouts, 2, 0, {3, SyncMode::kLocal}))
    EXPECT_LT(LargestGap(state.weights, mean), 1e-6);
}

TEST(GroupTest, ANanOnOneLearnerIsSkippedByBoth) {
  Rollouts rollouts = Play(1);
  for (int t = 0; t <= 5; ++t) rollouts[0].mutable_block()->set_rewards(4 * t + 3, 3e38F);
  PipelineOptions options = OptionsFor(2);
  options.update.loss.reward_clipping = kernels::RewardClipping::kNone;
  for (const TrainingState& state : LearnTogether(options, rollouts, 2, 0)) {
    EXPECT_EQ(state.optimizer_steps, 0);
    EXPECT_EQ(LargestGap(state.weights, Learn(options, {}, 0).weights), 0);
  }
}

}  // namespace
}  // namespace springbok
