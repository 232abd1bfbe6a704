// The learner's side of the protocol, against scripted actors on real loopback sockets.
#include "learner/intake.h"

#include <cmath>
#include <future>
#include <set>

#include "actors/link.h"
#include "learner/batcher.h"
#include "learner/credits.h"
#include "proto/protocol.h"
#include "proto/spec_codec.h"
#include "proto/unroll_codec.h"
#include "tests/support/checks.h"

namespace springbok {
namespace {

using testing::HasSubstr;
using wire::LearnerMessage;

constexpr double kPatience = 30;

Spec SpecWith(int actions) {
  return {{{"x", ObservationKind::kVector, {1}}}, {{.name = "action", .size = actions}}};
}

wire::ActorMessage RolloutOf(int unrolls, int64_t version) {
  const Batch batch(SpecWith(2), {1, 1});
  wire::ActorMessage message;
  for (int i = 0; i < unrolls; ++i) {
    wire::Unroll& unroll = *message.mutable_rollout()->add_unrolls();
    EncodeUnroll(batch, 0, unroll);
    unroll.set_weights_version(version);
  }
  return message;
}

TEST(TaskNumbersTest, ANewActorTakesTheLowestNumberThatWasLeft) {
  TaskNumbers numbers;
  EXPECT_EQ(numbers.For("own", 0, 0), 0);
  for (const int task : {1, 2, 3}) EXPECT_EQ(numbers.For(absl::StrCat(task), -1, 0), task);
  numbers.Saw(1, 60);
  EXPECT_EQ(numbers.For("new", -1, 60), 2);
  EXPECT_EQ(numbers.For("new", -1, 61), 2);
  EXPECT_EQ(numbers.For("newer", -1, 61), 3);
  EXPECT_EQ(numbers.For("newest", -1, 61), 4);
}

class IntakeTest : public testing::Test {
 protected:
  IntakeTest() {
    std::unique_ptr<Socket> socket = Must(Socket::Listen("127.0.0.1:0"));
    address_ = socket->address();
    intake_.emplace(std::move(socket), IntakeOptions{2, {{"model", "mlp"}}, 1}, inbox_);
  }

  void Publish(int64_t version) {
    inbox_.Publish(
        {version, false, std::make_shared<std::string>(absl::StrCat("weights ", version))});
  }

  // An actor with two environments.
  Link Join(int task, int actions = 2) {
    Link link = Must(Link::Connect(address_, kPatience));
    const LearnerMessage::Settings settings = Must(link.Join(task));
    EXPECT_EQ(settings.flags().at("model"), "mlp");
    seeds_.insert(settings.seed());
    wire::ActorMessage ready;
    *ready.mutable_ready()->mutable_spec() = EncodeSpec(SpecWith(actions));
    ready.mutable_ready()->set_environments(2);
    Must(link.Send(ready));
    return link;
  }

  static std::string AwaitWeights(Link& link) {
    return Must(link.Await(LearnerMessage::kCredit)).payload.to_string();
  }

  // The learner's next answer to a peer that has not joined.
  LearnerMessage Exchange(const std::vector<std::string>& messages) {
    const std::unique_ptr<Socket> socket = Must(Socket::Connect(address_));
    for (const std::string& bytes : messages) {
      const auto frames = [&] {
        Frames one;
        one.emplace_back(bytes);
        return one;
      };
      while (!socket->Send(frames())) socket->Receive(0.01);
    }
    LearnerMessage reply;
    EXPECT_TRUE(FromFrame(socket->Receive(kPatience).value().front(), reply));
    return reply;
  }

  Inbox inbox_{std::nullopt};
  std::string address_;
  std::optional<Intake> intake_;
  std::set<uint64_t> seeds_;
};

TEST_F(IntakeTest, EveryActorGetsTheLatestWeightsOnceAndItsOwnSeed) {
  Link early = Join(0);
  EXPECT_EQ(inbox_.AwaitSpec(kPatience), SpecWith(2));
  Publish(3);
  EXPECT_EQ(AwaitWeights(early), "weights 3");
  Publish(4);
  for (const int task : {1, 2, 2}) {
    Link late = Join(task);
    EXPECT_EQ(AwaitWeights(late), "weights 4");
  }
  for (const auto& [version, weights] : {std::pair(3, "weights 4"), std::pair(4, "")}) {
    wire::ActorMessage rollout = RolloutOf(2, version);
    Must(early.Send(rollout));
    EXPECT_EQ(inbox_.Take(2, kPatience).size(), 2);
    EXPECT_EQ(AwaitWeights(early), weights);
  }
  EXPECT_EQ(seeds_.size(), 4);
}

TEST_F(IntakeTest, AnotherSpecIsRefused) {
  Publish(0);
  Link first = Join(0);
  AwaitWeights(first);
  EXPECT_THAT(ErrorOf(Join(1, 4).Await(LearnerMessage::kCredit)),
              IsBadInput("4 choices] but the run's has [x: vector 1; action: 2 choices]"));
}

TEST_F(IntakeTest, SendingWithoutCreditIsRefused) {
  Link link = Join(0);
  wire::ActorMessage rollout = RolloutOf(2, 0);
  Must(link.Send(rollout));
  EXPECT_THAT(ErrorOf(link.Await(LearnerMessage::kCredit)), IsBadInput("credit"));
  EXPECT_EQ(inbox_.queued(), 0);
}

TEST_F(IntakeTest, StrangersAreCountedAndNotLearntFrom) {
  wire::ActorMessage stale = RolloutOf(2, 0);
  stale.set_run_id(12);
  EXPECT_TRUE(Exchange({"", "\xFF junk", ToFrame(stale).to_string()}).has_rejoin());
  stale.set_protocol_version(99);
  EXPECT_THAT(Exchange({stale.SerializeAsString()}).refused(), HasSubstr("protocol 99, not 2"));
  EXPECT_EQ(inbox_.traffic().refused, 4);
  EXPECT_EQ(inbox_.queued(), 0);
}

TEST_F(IntakeTest, ABadUnrollIsCountedAndTheNextTakesItsPlace) {
  Publish(0);
  Link link = Join(0);
  Batcher batcher(inbox_, {}, 1);
  Batch batch(SpecWith(2), {1, 2});
  for (const bool full : {false, true}) {
    AwaitWeights(link);
    wire::ActorMessage message = RolloutOf(2, 0);
    message.mutable_rollout()->mutable_unrolls(0)->set_rewards(1, full ? 2 : NAN);
    message.mutable_rollout()->mutable_unrolls(1)->set_rewards(1, 1);
    Must(link.Send(message));
    EXPECT_EQ(batcher.Fill(batch, kPatience), full);
  }
  EXPECT_THAT(std::span(batch.view().rewards + 2, 2), testing::ElementsAre(1, 2));
  EXPECT_EQ(inbox_.traffic().refused, 1);
}

TEST(ReplayTest, FreshUnrollsComeOnceAndTheRestFromTheLatest) {
  Inbox inbox(SpecWith(2));
  Batcher batcher(inbox, {.fraction = 0.75, .capacity = 3}, 1);
  Batch batch(SpecWith(2), {1, 4});
  std::set<float> ages;
  for (int number = 1; number <= 30; ++number) {
    wire::ActorMessage message = RolloutOf(1, 0);
    message.mutable_rollout()->mutable_unrolls(0)->set_rewards(1, number);
    inbox.Deliver({0, message.rollout()});
    ASSERT_TRUE(batcher.Fill(batch, 0));
    EXPECT_EQ(batch.view().rewards[4], number);
    for (const float reward : std::span(batch.view().rewards + 5, 3)) ages.insert(number - reward);
  }
  EXPECT_THAT(ages, testing::ElementsAre(0, 1, 2));
}

TEST_F(IntakeTest, ActorsThatWaitOrComeLateHearThatTheRunIsDone) {
  Link waiting = Join(0);
  inbox_.AwaitSpec(kPatience);
  intake_->Dismiss(0, kPatience);
  EXPECT_THAT(ErrorOf(Must(Link::Connect(address_, kPatience)).Join(1)), HasSubstr("run is done"));
  intake_.reset();
  EXPECT_THAT(ErrorOf(waiting.Await(LearnerMessage::kCredit)), HasSubstr("run is done"));
}

TEST_F(IntakeTest, AFinishedLearnerStaysUntilItsActorHasHungUp) {
  std::optional<Link> actor = Join(0);
  inbox_.AwaitSpec(kPatience);
  auto dismissed = std::async(std::launch::async, [&] { intake_->Dismiss(1, 2 * kPatience); });
  wire::ActorMessage rollout = RolloutOf(2, 0);
  EXPECT_THAT(ErrorOf(actor->Await(LearnerMessage::kCredit)), HasSubstr("run is done"));
  Must(actor->Send(rollout));
  EXPECT_EQ(dismissed.wait_for(std::chrono::milliseconds(500)), std::future_status::timeout);
  actor.reset();
  EXPECT_EQ(dismissed.wait_for(std::chrono::duration<double>(kPatience)),
            std::future_status::ready);
}

// Eight actors of four environments, the first ten times slower, and a learner that takes
// `update_ticks` for a batch of 8. Returns the largest lag of the fast ones and of the slow one.
std::pair<int, int> SimulateLags(int update_ticks) {
  CreditLedger ledger(8);
  for (int actor = 0; actor < 8; ++actor) ledger.Join(std::to_string(actor), 4);
  std::multimap<int, std::pair<int, int>> playing;  // By when it ends: actor and version.
  std::deque<std::pair<int, int>> queue;
  std::array<int, 8> versions = {};
  std::pair<int, int> lags = {0, 0};
  int updates = 0;
  for (int tick = 0; tick < 20000; ++tick) {
    for (; !playing.empty() && playing.begin()->first == tick; playing.erase(playing.begin())) {
      EXPECT_TRUE(ledger.Spend(std::to_string(playing.begin()->second.first)));
      queue.insert(queue.end(), 4, playing.begin()->second);
    }
    if (tick % update_ticks == 0 && queue.size() >= 8) {
      for (int i = 0; i < 8; ++i, queue.pop_front()) {
        int& lag = queue.front().first == 0 ? lags.second : lags.first;
        lag = std::max(lag, updates - queue.front().second);
      }
      ++updates;
    }
    while (const std::optional<std::string> name = ledger.Grant(std::ssize(queue))) {
      const int actor = std::stoi(*name);
      versions[actor] = updates;
      playing.emplace(tick + (actor == 0 ? 100 : 10), std::pair(actor, updates));
    }
    EXPECT_LE(queue.size() + 4 * playing.size(), 8 * 4 + 8);
  }
  EXPECT_GE(std::ranges::min(versions), updates - 50) << "an actor was left with old weights";
  EXPECT_GE(updates, 20000 / std::max(update_ticks, 3) - 10) << "the learner went hungry";
  return lags;
}

// The bound of docs/architecture.md: (environments + batch) / batch = 5, times how much slower an
// actor is than the rest.
TEST(CreditsTest, BoundMemoryAndLagWhicheverSideIsSlower) {
  for (const int update_ticks : {1, 3, 20, 1000}) {
    const auto [fast, slow] = SimulateLags(update_ticks);
    EXPECT_LE(fast, 5) << update_ticks;
    EXPECT_LE(slow, 50) << update_ticks;
  }
}

}  // namespace
}  // namespace springbok
