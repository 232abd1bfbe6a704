#include "learner/batching/update_schedule.h"

#include <gmock/gmock.h>

#include <vector>

namespace springbok {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::FloatEq;

// A round is 5 steps x 2 unrolls x 2 batches x 3 learners = 60 steps, or 240 frames.
ScheduleOptions ThreeLearners(SyncMode mode) {
  return {.unroll_length = 5,
          .fresh_unrolls = 2,
          .num_action_repeats = 4,
          .learners = 3,
          .sync_every = 2,
          .sync_mode = mode,
          .total_frames = 960,
          .learning_rate = 0.8};
}

template <typename Part>
auto OfEachBatch(const ScheduleOptions& options, const Part& part) {
  const UpdateSchedule schedule(options);
  std::vector<decltype(part(ScheduledBatch()))> parts;
  parts.reserve(schedule.batches());
  for (int64_t i = 0; i < schedule.batches(); ++i) parts.push_back(part(schedule.At(i)));
  return parts;
}

TEST(ScheduleTest, EndsWithTheFirstWholeRoundThatReachesTheTotal) {
  ScheduleOptions options = ThreeLearners(SyncMode::kGlobal);
  for (const auto& [first, total, batches] : std::vector<std::tuple<int64_t, int64_t, int64_t>>{
           {0, 1, 2}, {0, 240, 2}, {0, 241, 4}, {100, 340, 2}, {340, 340, 0}, {500, 340, 0}}) {
    options.first_frame = first;
    options.total_frames = total;
    EXPECT_EQ(UpdateSchedule(options).batches(), batches) << first << " to " << total;
  }
}

TEST(ScheduleTest, AveragesTheWeightsAfterTheLastRounds) {
  ScheduleOptions options = ThreeLearners(SyncMode::kLocal);
  const auto share = [](const ScheduledBatch& batch) { return batch.mean_share; };
  EXPECT_THAT(OfEachBatch(options, share), testing::Each(0));
  options.averaged_share = 0.6;
  EXPECT_THAT(OfEachBatch(options, share), ElementsAre(0, 0, 0, 1, 0, 0.5, 0, 1.0 / 3));
  options.first_frame = 480;
  EXPECT_THAT(OfEachBatch(options, share), ElementsAre(0, 0.5, 0, 1.0 / 3));
}

TEST(ScheduleTest, ALongRunAveragesEvenlySpacedVersionsUpToItsLast) {
  const UpdateSchedule schedule(
      {.unroll_length = 1, .fresh_unrolls = 1, .total_frames = 4000, .averaged_share = 0.25});
  for (int64_t number = 0, count = 0; number < 4000; ++number) {
    const bool averaged = number >= 3000 && number % 4 == 3;
    EXPECT_EQ(schedule.At(number).mean_share, averaged ? 1.0 / ++count : 0) << number;
  }
}

TEST(ScheduleTest, AResumedRunsUpdatesComeBackAsItsReplayBufferFills) {
  ScheduleOptions options = ThreeLearners(SyncMode::kGlobal);
  options.refill_unrolls = 400;  // 100 rounds.
  const auto learnt_in = [&](int64_t rounds_before, int64_t rounds_left) {
    options.first_frame = 240 * rounds_before;
    options.total_frames = options.first_frame + 240 * rounds_left;
    const auto learns =
        OfEachBatch(options, [](const ScheduledBatch& batch) { return batch.step.learns; });
    std::vector<int> updates(6);  // In each 20 rounds.
    for (size_t i = 0; i < learns.size(); i += 2) {
      EXPECT_EQ(learns[i], learns[i + 1]) << "a round is learnt whole, or not at all";
      if (i < 240 && learns[i]) ++updates[i / 40];
    }
    return updates;
  };
  EXPECT_THAT(learnt_in(1000, 1000), ElementsAre(2, 6, 10, 14, 18, 20));
  EXPECT_THAT(learnt_in(0, 1000), testing::Each(20)) << "a new run has lost nothing";
  EXPECT_THAT(learnt_in(20, 1000), ElementsAre(10, 20, 20, 20, 20, 20));
  EXPECT_THAT(learnt_in(1000, 80), ElementsAre(10, 20, 20, 20, 0, 0));
}

TEST(ScheduleTest, OnlyTheLastBatchOfARoundIsSharedAndCounted) {
  using enum GradientUse;
  const auto use = [](const ScheduledBatch& batch) {
    return std::tuple(batch.step.use, batch.step.shared(), batch.agent_steps);
  };
  ScheduleOptions options = ThreeLearners(SyncMode::kGlobal);
  options.total_frames = 480;
  const auto keep = std::tuple(kKeep, false, 0), sum = std::tuple(kSumAndStep, true, 60);
  EXPECT_THAT(OfEachBatch(options, use), ElementsAre(keep, sum, keep, sum));
  EXPECT_EQ(UpdateSchedule(options).unrolls_per_version(), 4);

  options.sync_mode = SyncMode::kLocal;
  const auto alone = std::tuple(kStepAlone, false, 0), mean = std::tuple(kStepAndAverage, true, 60);
  EXPECT_THAT(OfEachBatch(options, use), ElementsAre(alone, mean, alone, mean));
  EXPECT_EQ(UpdateSchedule(options).unrolls_per_version(), 2);
}

TEST(ScheduleTest, AResumedRunGoesOnAtItsLearningRate) {
  ScheduleOptions options = ThreeLearners(SyncMode::kGlobal);
  options.first_frame = 480;
  EXPECT_THAT(OfEachBatch(options, [](const auto& batch) { return batch.step.learning_rate; }),
              ElementsAre(FloatEq(0.4F), FloatEq(0.4F), FloatEq(0.2F), FloatEq(0.2F)));
  EXPECT_EQ(UpdateSchedule(options).LearningRateAt(2000), 0);
}

TEST(ScheduleTest, TheRateAndTheEntropyCostFallAsAsked) {
  ScheduleOptions options = ThreeLearners(SyncMode::kGlobal);
  options.sync_every = 1;
  options.total_frames = 360;
  const auto rate = [](const ScheduledBatch& batch) { return batch.step.learning_rate; };
  const auto entropy = [](const ScheduledBatch& batch) { return batch.step.entropy_scale; };
  EXPECT_THAT(OfEachBatch(options, entropy), ElementsAre(1, 1, 1));
  options.learning_rate_decay = Decay::kCosine;
  options.entropy_decay = Decay::kLinear;
  EXPECT_THAT(OfEachBatch(options, rate), ElementsAre(FloatEq(0.8F), FloatEq(0.6F), FloatEq(0.2F)));
  EXPECT_THAT(OfEachBatch(options, entropy), ElementsAre(1, FloatEq(2.0F / 3), FloatEq(1.0F / 3)));
  options.learning_rate_decay = Decay::kConstant;
  EXPECT_THAT(OfEachBatch(options, rate), ElementsAre(0.8F, 0.8F, 0.8F));
}

TEST(ScheduleTest, TheInputsStatisticsAreARunningMeanUntilTheyFreeze) {
  const auto share = [](const ScheduledBatch& batch) { return batch.step.statistics_share; };
  ScheduleOptions options = ThreeLearners(SyncMode::kGlobal);
  options.normalize_frames = 481;
  EXPECT_THAT(OfEachBatch(options, share),
              ElementsAre(1, 1, 0.5, 0.5, DoubleEq(1.0 / 3), DoubleEq(1.0 / 3), 0, 0));
  options.sync_mode = SyncMode::kLocal;
  options.normalize_frames = 480;
  EXPECT_THAT(OfEachBatch(options, share),
              ElementsAre(1, 0.5, DoubleEq(1.0 / 3), 0.25, 0, 0, 0, 0));
}

TEST(ScheduleTest, FrozenStatisticsAreWidenedInEveryFourthRound) {
  ScheduleOptions options = ThreeLearners(SyncMode::kGlobal);
  options.total_frames = 2400;
  options.normalize_frames = 1;
  const auto widened = [&] {
    std::vector<int> numbers;
    const UpdateSchedule schedule(options);
    for (int i = 0; i < schedule.batches(); ++i) {
      if (schedule.At(i).step.widens_input) numbers.push_back(i);
    }
    return numbers;
  };
  EXPECT_THAT(widened(), ElementsAre());
  options.widen_input = true;
  EXPECT_THAT(widened(), ElementsAre(9, 17));
  options.learning_rate = 0;
  EXPECT_THAT(widened(), ElementsAre());
}

}  // namespace
}  // namespace springbok
