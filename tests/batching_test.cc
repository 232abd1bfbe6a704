// From the queue of blocks to full batches. Only the feed's tests have a thread.
#include <cmath>
#include <map>

#include "learner/batching/batch_feed.h"
#include "tests/support/blocks.h"

namespace springbok {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

class BatcherTest : public testing::Test {
 protected:
  Batcher::Refuse NoteRefusals() {
    return [this](int actor, std::string_view why) { refusals_.emplace_back(actor, why); };
  }

  Wakeup wakeup_;
  UnrollQueue queue_{wakeup_};
  ReplayBuffer replay_{{.capacity = 3}, /*seed=*/1};
  std::vector<std::pair<int, std::string>> refusals_;
  Batcher batcher_{queue_, replay_, NoteRefusals()};
  Batch batch_{TinySpec(), {1, 4}};
};

TEST_F(BatcherTest, BlocksAreSplitAndJoinedInTheirOrder) {
  queue_.Push(Received({1, 2, 3}, /*version=*/7));
  queue_.Push(Received({4, 5, 6, 7, 8, 9}, /*version=*/5));
  EXPECT_THAT(*batcher_.Fill(batch_, 4), FieldsAre(4, 26, 5, 4, testing::_, 0, 0));
  EXPECT_THAT(RewardsIn(batch_), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(*batcher_.Fill(batch_, 4), FieldsAre(4, 20, 5, 8, testing::_, 0, 0));
  EXPECT_THAT(RewardsIn(batch_), ElementsAre(5, 6, 7, 8));
  EXPECT_EQ(replay_.size(), 0) << "nothing is replayed, so nothing should be kept";
  queue_.Close();
  EXPECT_FALSE(batcher_.Fill(batch_, 4));
}

TEST_F(BatcherTest, WhatIsBadIsCountedAndReleasedAndTheRestTakesItsPlace) {
  wire::Block misshapen = BlockWith({8, 9});
  misshapen.add_rewards(0);
  const ReceivedBlock partly_bad = Received({1, NAN, 2}, 0, /*actor=*/3);
  queue_.Push(partly_bad);
  queue_.Push({4, 0, std::make_shared<wire::Block>(misshapen)});
  queue_.Push(Received({3}));
  EXPECT_EQ(batcher_.Fill(batch_, 3)->unrolls_taken, 6);
  const auto good = testing::AnyOf(1, 2, 3);
  EXPECT_THAT(RewardsIn(batch_), ElementsAre(1, 2, 3, good));
  EXPECT_THAT(refusals_, ElementsAre(FieldsAre(3, HasSubstr("reward is not finite")),
                                     FieldsAre(4, HasSubstr("sizes"))));
  EXPECT_EQ(queue_.backlog(), 3);
  EXPECT_EQ(replay_.size(), 3);
  EXPECT_EQ(partly_bad.block.use_count(), 1) << "replay should not hold a refused column";
}

TEST_F(BatcherTest, FreshUnrollsComeOnceAndTheRestFromTheLatest) {
  std::map<float, int> ages;
  for (int number = 1; number <= 30; ++number) {
    queue_.Push(Received({static_cast<float>(number)}));
    ASSERT_TRUE(batcher_.Fill(batch_, 1));
    const std::vector<float> rewards = RewardsIn(batch_);
    EXPECT_EQ(rewards[0], number);
    for (const float reward : std::span(rewards).subspan(1)) ++ages[number - reward];
  }
  EXPECT_THAT(ages, ElementsAre(testing::Key(0), testing::Key(1), testing::Key(2)));
}

TEST(ReplayBufferTest, DrawsUniformlyFromTheLatestAndFreesABlockWithItsLastUnroll) {
  ReplayBuffer replay({.capacity = 4}, 1);
  const ReceivedBlock first = Received({1, 2, 3});
  replay.Add(first.block, {0, 3});
  replay.Add(Received({4, 5, 6, 7}).block, {1, 3});
  Batch batch(TinySpec(), {1, 4001});
  replay.Sample(batch, {1, 4000});
  std::map<float, int> counts;
  for (const float reward : RewardsIn(batch)) ++counts[reward];
  const auto quarter = [](float reward) {
    return testing::Pair(reward, testing::AllOf(testing::Gt(900), testing::Lt(1100)));
  };
  EXPECT_THAT(counts,
              ElementsAre(testing::Pair(0, 1), quarter(3), quarter(5), quarter(6), quarter(7)));

  EXPECT_EQ(first.block.use_count(), 2);
  const ReceivedBlock last = Received({1, 2, 3, 4});
  replay.Add(last.block, {0, 4});
  EXPECT_EQ(first.block.use_count(), 1);
  EXPECT_GE(replay.Clear(), last.block->ByteSizeLong());
  EXPECT_EQ(replay.size(), 0);
}

// Eight unrolls of images, of which this share of the pixels is noise.
wire::Block NoisyBlock(const Batch& batch, double share, Random& random) {
  for (int column = 0; column < batch.shape().columns; ++column) {
    for (std::byte& pixel : batch.Frames(0, column))
      pixel = static_cast<std::byte>(random.Uniform() < share ? random.Below(256) : 0);
  }
  wire::Block block;
  EncodeBlock(batch, Compression::kLz4, block);
  return block;
}

// The budgets hold many blocks, a few, and less than one.
TEST(ReplayBufferTest, StaysWithinItsBytesWhateverTheImagesAndUsesMostOfThem) {
  const Spec spec = {{{"image", ObservationKind::kImage, {16, 16, 1}}}, TinySpec().heads};
  const Batch played(spec, {5, 8});
  Random random(1);
  for (const int64_t budget : {400'000, 80'000, 12'000}) {
    ASSERT_GE(budget, ReplayBuffer::MostBytesFor(spec, {5, 1}));
    const Wakeup wakeup;
    UnrollQueue queue(wakeup);
    ReplayBuffer replay({.capacity = 1'000'000, .bytes = budget});
    Batcher batcher(queue, replay, [](int, std::string_view why) { ADD_FAILURE() << why; });
    Batch batch(spec, {5, 4});
    std::vector<std::weak_ptr<const wire::Block>> sent;
    for (int i = 0; i < 180; ++i) {
      const auto block =
          std::make_shared<wire::Block>(NoisyBlock(played, i < 90 ? 0.01 : 1, random));
      sent.emplace_back(block);
      queue.Push({0, 0, block});
    }
    for (int i = 0; i < 480; ++i) ASSERT_LE(batcher.Fill(batch, 3)->replay_bytes, budget);
    sent.pop_back();  // The batcher still has it.
    size_t alive = 0;
    for (const auto& block : sent) alive += block.expired() ? 0 : block.lock()->ByteSizeLong();
    EXPECT_LE(alive, budget);
    const int64_t pixels = replay.size() * std::ssize(played.Frames(0, 0));
    EXPECT_THAT(pixels, testing::AllOf(testing::Le(budget), testing::Gt(budget / 3)));
  }
}

TEST_F(BatcherTest, TheFeedFillsOnlyFreeBuffersAndReleasesOnlyWhatWasTaken) {
  constexpr double kPatience = 30;
  const UpdateSchedule schedule({.unroll_length = 1, .fresh_unrolls = 1, .total_frames = 100});
  std::array<Batch, 2> buffers = {Batch(TinySpec(), {1, 1}), Batch(TinySpec(), {1, 1})};
  FirstFailure failure;
  BatchFeed feed(schedule, {&buffers[0], &buffers[1]}, queue_, replay_, NoteRefusals(), failure);
  queue_.Push(Received({1, 2, 3}));
  ASSERT_TRUE(feed.Take(kPatience));
  EXPECT_EQ(queue_.backlog(), 2);
  ASSERT_TRUE(feed.Take(kPatience));
  EXPECT_FALSE(feed.Take(0.05));
  EXPECT_THAT(RewardsIn(buffers[0]), ElementsAre(1));
  EXPECT_THAT(RewardsIn(buffers[1]), ElementsAre(2));
  feed.Recycle();
  ASSERT_TRUE(feed.Take(kPatience));
  EXPECT_THAT(RewardsIn(buffers[0]), ElementsAre(3));
  EXPECT_EQ(queue_.backlog(), 0);
}

}  // namespace
}  // namespace springbok
