// The learner's side of the protocol, against scripted actors on real loopback sockets.
#include "learner/intake/intake.h"

#include <future>
#include <set>

#include "actors/link.h"
#include "learner/intake/credits.h"
#include "proto/block_codec.h"
#include "proto/protocol.h"
#include "proto/spec_codec.h"
#include "tests/support/blocks.h"

namespace springbok {
namespace {

using testing::HasSubstr;
using wire::LearnerMessage;

constexpr double kPatience = 30;

wire::ActorMessage RolloutOf(int unrolls, int64_t version) {
  wire::ActorMessage message;
  *message.mutable_rollout()->mutable_block() = BlockWith(std::vector<float>(unrolls));
  message.mutable_rollout()->set_weights_version(version);
  return message;
}

std::string WeightsOf(int64_t version) { return *TinyWeights(version)->Pack(); }

TEST(ActorIdsTest, ANewActorTakesTheLowestNumberThatWasLeft) {
  ActorIds ids;
  EXPECT_EQ(ids.Assign("own", 0, 0), 0);
  for (const int actor : {1, 2, 3}) EXPECT_EQ(ids.Assign(absl::StrCat(actor), -1, 0), actor);
  ids.MarkSeen(1, 60);
  EXPECT_EQ(ids.Assign("new", -1, 60), 2);
  EXPECT_EQ(ids.Assign("new", -1, 61), 2);
  EXPECT_EQ(ids.Assign("newer", -1, 61), 3);
  EXPECT_EQ(ids.Assign("newest", -1, 61), 4);
}

class IntakeTest : public testing::Test {
 protected:
  IntakeTest() {
    std::unique_ptr<Socket> socket = Must(Socket::Listen("127.0.0.1:0"));
    address_ = socket->address();
    intake_.emplace(std::move(socket), IntakeOptions{2, {{"model", "mlp"}}, 1}, shared_);
  }

  void Publish(int64_t version) { shared_.weights.Publish({version, TinyWeights(version)}); }

  // An actor with two environments.
  Link Join(int actor, int actions = 2) {
    Link link = Must(Link::Connect(address_, kPatience));
    const LearnerMessage::Settings settings = Must(link.Join(actor));
    EXPECT_EQ(settings.flags().at("model"), "mlp");
    seeds_.insert(settings.seed());
    wire::ActorMessage ready;
    *ready.mutable_ready()->mutable_spec() = EncodeSpec(TinySpec(actions));
    ready.mutable_ready()->set_environments(2);
    Must(link.Send(ready));
    return link;
  }

  // What the actor is sent beside the weights, if the league has these members.
  std::vector<std::string> SentFor(Link& link, int64_t version, const std::vector<int>& members) {
    Roster roster;
    roster.reserve(members.size());
    for (const int id : members)
      roster.push_back({id, 0.25, std::make_shared<const std::string>(id, 'x')});
    shared_.weights.Publish({version, TinyWeights(version), 0, std::make_shared<Roster>(roster)});
    wire::ActorMessage before = RolloutOf(0, version - 1);
    if (version > 0) Must(link.Send(before));
    const Link::Reply reply = Must(link.Await(LearnerMessage::kCredit));
    EXPECT_EQ(reply.message.credit().opponents_size(), members.size());
    EXPECT_EQ(reply.payload.to_string(), WeightsOf(version));
    std::vector<std::string> sent;
    sent.reserve(reply.more.size());
    for (const zmq::message_t& frame : reply.more) sent.push_back(frame.to_string());
    return sent;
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

  SharedState shared_{std::nullopt};
  std::string address_;
  std::optional<Intake> intake_;
  std::set<uint64_t> seeds_;
};

TEST_F(IntakeTest, AnActorIsSentEachOpponentOnce) {
  Link link = Join(0);
  EXPECT_THAT(SentFor(link, 0, {0, 1}), testing::ElementsAre("", "x"));
  EXPECT_THAT(SentFor(link, 1, {0, 1}), testing::IsEmpty());
  EXPECT_THAT(SentFor(link, 2, {0, 2}), testing::ElementsAre("xx"));
}

TEST_F(IntakeTest, EveryActorGetsTheLatestWeightsOnceAndItsOwnSeed) {
  Link early = Join(0);
  EXPECT_EQ(shared_.actors.AwaitSpec(kPatience), TinySpec(2));
  Publish(3);
  EXPECT_TRUE(AwaitWeights(early) == WeightsOf(3));
  Publish(4);
  for (const int actor : {1, 2, 2}) {
    Link late = Join(actor);
    EXPECT_TRUE(AwaitWeights(late) == WeightsOf(4));
  }
  for (const auto& [version, weights] : {std::pair(3, WeightsOf(4)), std::pair(4, std::string())}) {
    wire::ActorMessage rollout = RolloutOf(2, version);
    Must(early.Send(rollout));
    EXPECT_EQ(shared_.unrolls.Pop()->weights_version, version);
    shared_.unrolls.Release(2);
    EXPECT_TRUE(AwaitWeights(early) == weights);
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
  EXPECT_EQ(shared_.unrolls.backlog(), 0);
}

TEST_F(IntakeTest, StrangersAreCountedAndNotLearntFrom) {
  wire::ActorMessage stale = RolloutOf(2, 0);
  stale.set_run_id(12);
  EXPECT_TRUE(Exchange({"", "\xFF junk", ToFrame(stale).to_string()}).has_rejoin());
  stale.set_protocol_version(99);
  EXPECT_THAT(Exchange({stale.SerializeAsString()}).refused(), HasSubstr("protocol 99, not 4"));
  EXPECT_EQ(shared_.statistics.traffic().refused, 4);
  EXPECT_EQ(shared_.unrolls.backlog(), 0);
}

TEST_F(IntakeTest, AnActorOfTheReleaseBeforeIsToldToUpgrade) {
  wire::ActorMessage hello;
  hello.set_protocol_version(kProtocolVersion - 1);
  hello.mutable_hello();
  EXPECT_EQ(Exchange({hello.SerializeAsString()}).refused(),
            "it speaks protocol 3, not 4; run the same release on both");
}

TEST_F(IntakeTest, ActorsThatWaitOrComeLateHearThatTheRunIsDone) {
  Link waiting = Join(0);
  shared_.actors.AwaitSpec(kPatience);
  intake_->Dismiss(0, kPatience);
  EXPECT_THAT(ErrorOf(Must(Link::Connect(address_, kPatience)).Join(1)), HasSubstr("run is done"));
  intake_.reset();
  EXPECT_THAT(ErrorOf(waiting.Await(LearnerMessage::kCredit)), HasSubstr("run is done"));
}

TEST_F(IntakeTest, AFinishedLearnerStaysUntilItsActorHasHungUp) {
  std::optional<Link> actor = Join(0);
  shared_.actors.AwaitSpec(kPatience);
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
    while (std::ssize(queue) <= ledger.QueueLimit().value_or(-1)) {
      const int actor = std::stoi(ledger.Grant());
      versions[actor] = updates;
      playing.emplace(tick + (actor == 0 ? 100 : 10), std::pair(actor, updates));
    }
    EXPECT_LE(queue.size() + 4 * playing.size(), 8 * 4 + 8);
  }
  EXPECT_GE(std::ranges::min(versions), updates - 50) << "an actor was left with old weights";
  EXPECT_GE(updates, 20000 / std::max(update_ticks, 3) - 10) << "the learner lacked batches";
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
