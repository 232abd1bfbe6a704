// Handing out weights and credits, with no socket and no thread.
#include "learner/intake/dispatcher.h"

#include <poll.h>

#include <map>

#include "common/random.h"
#include "tests/support/blocks.h"

namespace springbok {
namespace {

bool WasSignalled(const Wakeup& wakeup) {
  pollfd event = {wakeup.fd(), POLLIN, 0};
  const bool signalled = poll(&event, 1, 0) == 1;
  wakeup.Clear();
  return signalled;
}

struct DispatcherChannels {
  Dispatcher::Channels all() { return {unrolls, weights, statistics}; }

  Wakeup wakeup;
  UnrollQueue unrolls{wakeup};
  WeightStore weights{wakeup};
  RunStatistics statistics;
};

TEST(WeightStoreTest, WeightsArePackedOnlyForAnActorThatCanPlay) {
  DispatcherChannels channels;
  const auto dispatcher = MakeAsyncDispatcher(channels.all(), 1, /*sends_weights=*/true);
  Updater updater(TinyPlan(), {}, {1, 1});
  const auto publish = [&](int version) {
    updater.Initialize(version);
    channels.weights.Publish({version, updater.Weights()});
    return updater.Weights();
  };
  const std::shared_ptr<PublishedWeights> unwanted = publish(1);
  EXPECT_FALSE(dispatcher->NextGrant());
  const std::shared_ptr<PublishedWeights> wanted = publish(2);
  Must(dispatcher->Join("a", 0, 1, 1));
  EXPECT_EQ(dispatcher->NextGrant()->publication.version, 2);
  publish(3);
  EXPECT_EQ(unwanted->Pack(), nullptr);
  EXPECT_TRUE(*wanted->Pack() == *TinyWeights(2)->Pack());
}

TEST(WeightStoreTest, AnActorThatComesDuringAnOptimizerStepGetsItsResult) {
  DispatcherChannels channels;
  const auto dispatcher = MakeAsyncDispatcher(channels.all(), 1, /*sends_weights=*/true);
  Updater updater(TinyPlan(), {}, {1, 1});
  updater.Initialize(1);
  channels.weights.Publish({0, updater.Weights()});
  channels.weights.Publish({1, updater.Weights()});
  channels.wakeup.Clear();
  updater.Start({0.1F});
  Must(dispatcher->Join("a", 0, 1, 1));
  EXPECT_FALSE(dispatcher->NextGrant());
  channels.weights.Publish({2, updater.Finish().weights});
  EXPECT_TRUE(WasSignalled(channels.wakeup));
  EXPECT_EQ(dispatcher->NextGrant()->publication.version, 2);
  channels.weights.Publish({3, updater.Weights()});
  EXPECT_FALSE(WasSignalled(channels.wakeup)) << "nobody is waiting";
}

TEST(AsyncDispatcherTest, TheIntakeIsWokenJustWhenAWaitingActorHasRoom) {
  DispatcherChannels channels;
  const auto dispatcher = MakeAsyncDispatcher(channels.all(), 1, /*sends_weights=*/true);
  channels.weights.Publish({0, TinyWeights(1)});
  channels.wakeup.Clear();
  Must(dispatcher->Join("a", 0, 3, 3));
  ASSERT_TRUE(dispatcher->NextGrant());
  dispatcher->Deliver("a", {Received({0, 0, 0})});
  EXPECT_FALSE(dispatcher->NextGrant());
  for (const bool room : {false, true, false}) {
    channels.unrolls.Release(1);
    EXPECT_EQ(WasSignalled(channels.wakeup), room);
    EXPECT_EQ(dispatcher->NextGrant().has_value(), room);
  }
}

// Three actors of two environments and a learner of batches of four, in a random order of events.
class ShuffledRun {
 public:
  explicit ShuffledRun(uint64_t seed) : random_(seed) {
    for (int actor = 0; actor < kActors; ++actor) Join(actor);
    channels_.weights.Publish({0, weights_, 0});
  }

  // For each rollout, in the order of learning: its actor, and the version that played it.
  std::vector<std::pair<int, int64_t>> Learn(int updates, bool restarts) {
    std::vector<std::pair<int, int64_t>> learnt;
    for (int version = 0, events = 0; version < updates && events < 100000; ++events) {
      while (const std::optional<Dispatcher::Grant> grant = dispatcher_->NextGrant())
        playing_[std::stoi(grant->peer)] = grant->publication.version;
      if (const int actor = random_.Below(kActors + 1); actor < kActors) {
        restarts&& random_.Below(8) == 0 ? Join(actor) : Deliver(actor);
      } else if (channels_.unrolls.backlog() >= 4) {
        for (int i = 0; i < 2; ++i) {
          const ReceivedBlock block = *channels_.unrolls.Pop();
          learnt.emplace_back(block.actor, block.weights_version);
        }
        channels_.unrolls.Release(4);
        ++version;
        channels_.weights.Publish({version, weights_, int64_t{4} * version});
      }
    }
    return learnt;
  }

 private:
  static constexpr int kActors = 3;

  // A new process takes the place of any that the actor had.
  void Join(int actor) {
    playing_.erase(actor);
    peers_[actor] = absl::StrCat(actor, " ", random_.Next());
    Must(dispatcher_->Join(peers_[actor], actor, 2, 2));
  }

  void Deliver(int actor) {
    if (const auto rollout = playing_.extract(actor))
      dispatcher_->Deliver(peers_[actor], {Received({0, 0}, rollout.mapped(), actor)});
  }

  Random random_;
  DispatcherChannels channels_;
  std::shared_ptr<PublishedWeights> weights_ = TinyWeights(1);
  std::unique_ptr<Dispatcher> dispatcher_ =
      MakeDeterministicDispatcher(channels_.all(), {kActors, 2, /*unrolls_per_version=*/4});
  std::map<int, std::string> peers_;
  std::map<int, int64_t> playing_;  // By actor: the version that it was given.
};

TEST(DeterministicDispatcherTest, OrderAndVersionsDoNotDependOnTimingOrOnRestarts) {
  // Rollout n follows 2n unrolls. Its weights must have learnt from all but a round of 6 and a
  // version of 4 of those.
  std::vector<std::pair<int, int64_t>> expected;
  expected.reserve(40);
  for (int n = 0; n < 40; ++n) expected.emplace_back(n % 3, std::max((2 * n - 10 + 3) / 4, 0));
  for (int seed = 1; seed <= 10; ++seed)
    EXPECT_EQ(ShuffledRun(seed).Learn(20, /*restarts=*/seed > 5), expected) << seed;
}

TEST(DeterministicDispatcherTest, RefusesAnActorThatHasNoTurn) {
  DispatcherChannels channels;
  const auto dispatcher = MakeDeterministicDispatcher(channels.all(), {3, 2, 4});
  EXPECT_THAT(ErrorOf(dispatcher->Join("a", 3, 2, 2)), IsBadInput("--task must be below"));
  EXPECT_THAT(ErrorOf(dispatcher->Join("a", 0, 1, 1)), IsBadInput("--envs_per_actor must be 2"));
}

}  // namespace
}  // namespace springbok
