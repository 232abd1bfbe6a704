// The training loop with its batching and reporting threads, fed from the queue without a socket.
#include "learner/trainer.h"

#include <cmath>

#include "tests/support/blocks.h"
#include "tests/support/json_lines.h"

namespace springbok {
namespace {

using testing::HasSubstr;

// A batch is two unrolls of one step, or 8 frames.
class TrainerTest : public testing::Test {
 protected:
  TrainerTest() { UseThreads(1); }

  absl::Status Train(int updates) {
    options_.total_frames = int64_t{8} * updates;
    setup_.directory.reset();
    setup_.directory = Must(RunDirectory::Open(logdir()));
    const UpdateSchedule schedule({.unroll_length = 1,
                                   .fresh_unrolls = options_.replay.FreshUnrolls(2),
                                   .num_action_repeats = 4,
                                   .first_frame = setup_.counters.frames,
                                   .total_frames = options_.total_frames,
                                   .learning_rate = 0.1});
    Coordinator coordinator(nullptr, shared_->actors, shared_->statistics);
    Reporter reporter(options_, setup_, plan_,
                      Must(Metrics::Open(&*setup_.directory, {options_.suite}, setup_.counters)));
    return Trainer(options_, setup_, plan_, schedule, *shared_, coordinator, reporter).Run();
  }

  void PushBatches(int count, float reward = 1) {
    for (int i = 0; i < count; ++i) shared_->unrolls.Push(Received({reward, reward / (2 + i)}));
  }
  void AfterUpdate(int update, const std::function<void()>& work) {
    setup_.observe = [update, work](const Counters& counters, const ActorRegistry&) {
      if (counters.updates == update) work();
      return absl::OkStatus();
    };
  }
  // The weights that a plain loop gets from the same batches.
  std::vector<float> WeightsByHand(int updates) const {
    Updater updater(plan_, {}, options_.update);
    updater.Initialize(options_.seed);
    for (int i = 0; i < updates; ++i) {
      Must(DecodeBlock(BlockWith({1, 1.0F / (2 + i)}), updater.next_batch()));
      updater.Start({static_cast<float>(0.1 * (1 - 1.0 * i / updates))});
      updater.Finish();
    }
    return updater.Snapshot().weights;
  }
  fs::path logdir() const { return folder_.path() / "run"; }
  Checkpoint Newest() const { return *Must(LoadNewestCheckpoint(logdir())); }

  ScratchFolder folder_ = TemporaryFolder();
  Plan plan_ = TinyPlan();
  LearnerOptions options_ = {
      .suite = {"", {{"tiny"}}}, .num_action_repeats = 4, .update = {1, 2}, .quiet = true};
  Monitor monitor_{60};
  LearnerSetup setup_ = {.monitor = &monitor_};
  std::optional<SharedState> shared_{std::in_place, TinySpec()};
};

TEST_F(TrainerTest, LearnsFromEachBatchOnceAndPublishesAndSavesTheResult) {
  PushBatches(7);
  Must(Train(5));
  EXPECT_EQ(Must(Newest().StateFor(plan_)).weights, WeightsByHand(5));
  EXPECT_THAT(Newest().counters, testing::FieldsAre(40, 10, 5, 0, 0, testing::_, testing::_));
  EXPECT_THAT(shared_->weights.Latest(), testing::FieldsAre(5, testing::NotNull(), 10, nullptr));
  EXPECT_EQ(shared_->unrolls.backlog(), 4);
  const nlohmann::json row = ReadJsonLines(logdir() / "metrics.jsonl").back();
  EXPECT_EQ(row["max_policy_lag"], 4) << "version 0 played all of them";
  EXPECT_EQ(nlohmann::json::parse(monitor_.status())["updates"], 5);
}

TEST_F(TrainerTest, QueuedUpdatesGiveWhatUpdatesInTurnGive) {
  setup_.compute.device_path = true;
  options_.checkpoint_seconds = 0;
  PushBatches(6);
  Must(Train(6));
  EXPECT_THAT(Must(Newest().StateFor(plan_)).weights,
              testing::Pointwise(testing::FloatNear(1e-5F), WeightsByHand(6)));
  EXPECT_EQ(shared_->weights.Latest().version, 6);
}

TEST_F(TrainerTest, AResumedRunEndsWhereAnUnbrokenOneDoes) {
  PushBatches(2);
  AfterUpdate(2, [this] { shared_->failure.Record(Failure("the intake broke")); });
  EXPECT_EQ(Train(5), Failure("the intake broke"));
  setup_.resume_from = Newest();
  setup_.counters = Newest().counters;
  EXPECT_EQ(setup_.counters.updates, 2);

  shared_.emplace(TinySpec());
  for (int i = 2; i < 5; ++i) shared_->unrolls.Push(Received({1, 1.0F / (2 + i)}));
  Must(Train(5));
  EXPECT_EQ(Must(Newest().StateFor(plan_)).weights, WeightsByHand(5));
}

TEST_F(TrainerTest, EachCheckpointCountsTheEpisodesThatWereLoggedBeforeIt) {
  options_.checkpoint_seconds = 0;
  options_.keep_checkpoints = 100;
  PushBatches(5);
  setup_.observe = [this](const Counters&, const ActorRegistry&) {
    wire::ActorMessage::Rollout rollout;
    rollout.add_episodes();
    shared_->statistics.AddRollout(0, rollout, 0, 0);
    return absl::OkStatus();
  };
  Must(Train(5));
  EXPECT_EQ(Children(logdir() / "checkpoints").size(), 5) << "one for each update";
  const std::vector<nlohmann::json> episodes = ReadJsonLines(logdir() / "episodes.jsonl");
  for (const fs::path& file : Children(logdir() / "checkpoints")) {
    const Counters counters = Must(ReadCheckpoint(file)).counters;
    const auto is_earlier = [&](const auto& row) { return row["frames"] <= counters.frames; };
    EXPECT_EQ(counters.episodes, std::ranges::count_if(episodes, is_earlier)) << file;
    EXPECT_EQ(counters.episodes, counters.updates) << file;
  }
}

TEST_F(TrainerTest, GradientsThatStayInfiniteEndTheRun) {
  options_.update.loss.reward_clipping = kernels::RewardClipping::kNone;
  PushBatches(12, 3e38F);
  EXPECT_THAT(ErrorOf(Train(12)), HasSubstr("10 gradients in a row"));
  EXPECT_EQ(Newest().counters.updates, 10);
  EXPECT_EQ(Must(Newest().StateFor(plan_)).weights, WeightsByHand(0));
}

TEST_F(TrainerTest, SavesWhenNoActorDeliversOrTheLastHasGivenUp) {
  options_.timeout_seconds = 0.2;
  PushBatches(1);
  EXPECT_THAT(ErrorOf(Train(5)), HasSubstr("no actor delivered a batch for 0.2 seconds"));
  EXPECT_EQ(Newest().counters.updates, 1);

  options_.timeout_seconds = 600;
  shared_.emplace(TinySpec());
  shared_->actors.RecordGiveUp(Failure("its game is broken"));
  EXPECT_EQ(Train(5), Failure("its game is broken"));
}

TEST_F(TrainerTest, AnotherThreadsLackOfMemoryNamesTheReplayBuffer) {
  options_.replay = {0.5, 100};
  PushBatches(1);
  AfterUpdate(2, [this] { shared_->failure.Record(StatusOf(std::bad_alloc())); });
  EXPECT_THAT(ErrorOf(Train(5)), HasSubstr("in the replay buffer; lower --replay_bytes"));
  EXPECT_EQ(Newest().counters.updates, 2);
}

TEST_F(TrainerTest, ARunWhoseFolderIsLostIsSavedBesideIt) {
  PushBatches(3);
  AfterUpdate(3, [this] { fs::rename(logdir(), folder_.path() / "moved"); });
  EXPECT_THAT(ErrorOf(Train(5)), HasSubstr("deleted, moved or taken"));
  fs::remove_all(folder_.path() / "moved");
  const fs::path rescued = *NewestRunUnder(folder_.path());
  EXPECT_THAT(rescued.string(), testing::EndsWith("run-rescued"));
  EXPECT_EQ(Must(LoadNewestCheckpoint(rescued))->counters.updates, 3);
}

}  // namespace
}  // namespace springbok
