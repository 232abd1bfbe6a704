#include "learner/intake/intake.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/log/log.h"
#include "common/batch.h"
#include "common/random.h"
#include "common/signals.h"
#include "common/text.h"
#include "proto/protocol.h"
#include "proto/spec_codec.h"

namespace springbok {
namespace {

constexpr double kProbeSeconds = 2;
constexpr double kListSeconds = 0.4;
constexpr double kLeavingProbeSeconds = 0.1;
// The limit for a message that holds no unrolls.
constexpr size_t kSmallMessageBytes = 1 << 20;
constexpr size_t kLongestReason = 1000;
constexpr const char* kForeignLevels = "its levels are not this run's";
constexpr int kMaxEnvironments = 1 << 16;

uint64_t NewRunId() {
  std::random_device entropy;
  return MixSeed({entropy(), entropy()}) | 1;
}

std::unique_ptr<Dispatcher> MakeDispatcher(const IntakeOptions& options, SharedState& shared) {
  const Dispatcher::Channels channels = {shared.unrolls, shared.weights, shared.statistics};
  if (options.turns) return MakeDeterministicDispatcher(channels, *options.turns);
  return MakeAsyncDispatcher(channels, options.batch_size, !options.serves_inference);
}

// Names the roster's members in the credit, and adds a frame for each that the actor does not have.
void AddOpponents(const Roster& roster, std::set<int>& held, wire::LearnerMessage::Credit& credit,
                  Frames& payloads) {
  const std::set<int> before = std::exchange(held, {});
  for (const RosterEntry& entry : roster) {
    wire::LearnerMessage::Opponent& opponent = *credit.add_opponents();
    opponent.set_id(entry.id);
    opponent.set_chance(entry.chance);
    opponent.set_exploring_share(entry.exploring_share);
    held.insert(entry.id);
    if (!before.contains(entry.id)) payloads.push_back(SharedFrame(entry.checkpoint));
  }
}

}  // namespace

Intake::Intake(std::unique_ptr<Socket> socket, IntakeOptions options, SharedState& shared)
    : shared_(shared),
      options_(std::move(options)),
      run_id_(NewRunId()),
      socket_(std::move(socket)),
      balancer_(options_.levels),
      dispatcher_(MakeDispatcher(options_, shared)),
      thread_("intake", shared.failure, [this] { return Serve(); }) {}

Intake::~Intake() {
  stopping_ = true;
  shared_.wake_intake.Signal();
}

void Intake::Dismiss(int actors, double seconds) {
  done_ = true;
  shared_.wake_intake.Signal();
  WaitClock waited;
  while (dismissed_count_ < 0 ||
         (dismissed_count_ < actors && waited.Seconds() < seconds && !StopSignal())) {
    if (ended_) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

absl::Status Intake::Serve() {
  const absl::Cleanup on_exit = [this] { ended_ = true; };
  while (!stopping_) {
    const std::optional<Frames> frames =
        socket_->Receive(done_ ? kLeavingProbeSeconds : kListSeconds, shared_.wake_intake.fd());
    shared_.wake_intake.Clear();
    if (frames) Handle(frames->front().to_string(), frames->back());
    for (; refused_handshakes_ < socket_->refusals(); ++refused_handshakes_) {
      shared_.statistics.Refuse("a connection", "it is not an actor with this run's --key_file");
    }
    if (done_) {
      DismissPeers();
      continue;
    }
    SendAnswers();
    GrantCredits();
    ProbeSilentPeers();
    const int playing = dispatcher_->playing();
    shared_.queries.SetPlaying(playing);
    shared_.actors.SetCounts({static_cast<int>(peers_.size()), playing});
  }
  return absl::OkStatus();
}

void Intake::Handle(const std::string& identity, const zmq::message_t& frame) {
  wire::LearnerMessage reply;
  const auto found = peers_.find(identity);
  if (frame.size() > kSmallMessageBytes + (found == peers_.end() ? 0 : found->second.max_bytes)) {
    if (found != peers_.end())
      return Reject(identity, "it sent a message that is too large for this run");
    // It may be a rollout for the learner before this one.
    if (!done_)
      shared_.statistics.Refuse("a message", "it is too large for a peer that has not joined");
    done_ ? reply.mutable_done() : reply.mutable_rejoin();
    return Send(identity, reply);
  }
  wire::ActorMessage message;
  if (!FromFrame(frame, message) || message.protocol_version() == 0) {
    return shared_.statistics.Refuse("a message", "it is not in Springbok's protocol");
  }
  if (message.protocol_version() != kProtocolVersion) {
    return Reject(identity,
                  absl::StrCat("it speaks protocol ", message.protocol_version(), ", not ",
                               kProtocolVersion, "; run the same release on both"));
  }
  if (message.has_hello())
    return AnswerHello(identity, ids_.Assign(identity, message.hello().actor(), clock_.Seconds()));
  if (message.has_status()) {
    reply.set_status(options_.monitor ? options_.monitor->status() : "{}");
    return Send(identity, reply);
  }
  if (found == peers_.end() || message.run_id() != run_id_) {
    if (message.has_rollout() && !done_)
      shared_.statistics.Refuse("a rollout", "it is from another run");
    done_ ? reply.mutable_done() : reply.mutable_rejoin();
    if (!done_) Forget(identity);
    return Send(identity, reply);
  }
  HandleKnown(identity, found->second, message, frame.size());
}

void Intake::HandleKnown(const std::string& identity, Peer& peer, wire::ActorMessage& message,
                         size_t bytes) {
  peer.heard_at = clock_.Seconds();
  if (message.has_ready()) return HandleReady(identity, peer, message.ready());
  if (message.has_rollout())
    return HandleRollout(identity, peer, *message.mutable_rollout(), bytes);
  if (message.has_query()) return HandleQuery(identity, peer, *message.mutable_query());
  if (message.has_working()) return shared_.statistics.CountHeartbeat();
  if (message.has_failed()) {
    const std::string reason = Printable(message.failed().reason(), kLongestReason);
    LOG(WARNING) << "actor " << peer.id << " failed: " << reason;
    if (message.failed().for_good())
      shared_.actors.RecordGiveUp(message.failed().bad_input() ? BadInput(reason)
                                                               : Failure(reason));
    return Forget(identity);
  }
  // If the training thread has hung, actors should give up as they would on a dead learner.
  if (options_.monitor != nullptr && options_.monitor->hung()) return;
  wire::LearnerMessage reply;
  reply.mutable_alive();
  Send(identity, reply);
}

void Intake::AnswerHello(const std::string& identity, int actor) {
  if (done_) return SendDone(identity, actor);
  wire::LearnerMessage reply;
  if (const size_t owner = actor % options_.learners.size(); options_.rank == 0 && owner != 0) {
    reply.mutable_redirect()->set_address(options_.learners[owner]);
    reply.mutable_redirect()->set_actor(actor);
    return Send(identity, reply);
  }
  // An actor repeats its Hello until it is answered, and a repeat gets the same seed. An actor that
  // joins again gets a new one; with turns, only if a rollout of the old seed has arrived.
  if (const auto known = peers_.find(identity);
      known == peers_.end() || known->second.environments > 0) {
    Forget(identity);
    if (options_.turns) Evict(actor);
    peers_[identity] = {
        .id = actor,
        .seed = MixSeed({options_.seed, static_cast<uint64_t>(actor), joins_[actor]}),
        .heard_at = clock_.Seconds()};
    joins_[actor] += options_.turns ? 0 : 1;
  }
  wire::LearnerMessage::Settings& settings = *reply.mutable_settings();
  settings.set_run_id(run_id_);
  settings.set_actor(actor);
  settings.set_seed(peers_[identity].seed);
  settings.mutable_flags()->insert(options_.acting_flags.begin(), options_.acting_flags.end());
  Send(identity, reply);
}

void Intake::Evict(int actor) {
  const auto old =
      std::ranges::find(peers_, actor, [](const auto& entry) { return entry.second.id; });
  if (old == peers_.end()) return;
  const std::string identity = old->first;
  wire::LearnerMessage message;
  message.set_refused("another actor has taken its --task");
  Forget(identity);
  Send(identity, message);
}

template <typename Message>
bool Intake::NoteLevels(const std::string& identity, int environments, const Message& message) {
  for (const auto& [level, reason] : message.left_out()) {
    shared_.statistics.LeaveOut(level, Printable(reason, kLongestReason));
    balancer_.Exclude(identity, level);
  }
  return message.levels_size() <= environments && balancer_.SetLevels(identity, message.levels());
}

void Intake::HandleReady(const std::string& identity, Peer& peer,
                         const wire::ActorMessage::Ready& ready) {
  const absl::StatusOr<Spec> spec = DecodeSpec(ready.spec());
  if (!spec.ok()) return Reject(identity, std::string(spec.status().message()));
  const int64_t unrolls = int64_t{ready.environments()} * std::max(ready.seats(), 1);
  if (peer.environments > 0 || unrolls < 1 || unrolls > kMaxEnvironments) {
    return Reject(identity, absl::StrCat("it must be ready once, with 1 to ", kMaxEnvironments,
                                         " environments, or seats in all"));
  }
  if (const Spec ours = shared_.actors.AgreeOnSpec(*spec); ours != *spec) {
    return Reject(identity, absl::StrCat("its environment has [", Describe(*spec),
                                         "] but the run's has [", Describe(ours), "]"));
  }
  if (!NoteLevels(identity, ready.environments(), ready)) return Reject(identity, kForeignLevels);
  const int learners = static_cast<int>(options_.learners.size());
  if (const absl::Status joined = dispatcher_->Join(
          identity, peer.id / learners, ready.environments(), static_cast<int>(unrolls));
      !joined.ok()) {
    return Reject(identity, std::string(joined.message()));
  }
  if (options_.turns && joins_[peer.id] > 0) {
    LOG(WARNING) << "actor " << peer.id << " has started again, so this run will not repeat";
  }
  peer.environments = ready.environments();
  peer.rollout_unrolls = static_cast<int>(unrolls);
  environments_ += unrolls;
  // Each step may also bring a final observation and a game's return.
  constexpr size_t kStateBytes = 1 << 16;
  const int steps = options_.unroll_length;
  peer.max_bytes =
      unrolls * (3 * Batch::BytesFor(*spec, {steps, 1}) + size_t{1024} * steps + kStateBytes);
}

void Intake::HandleRollout(const std::string& identity, Peer& peer,
                           wire::ActorMessage::Rollout& rollout, size_t bytes) {
  ReceivedBlock block = {peer.id, rollout.weights_version(),
                         std::shared_ptr<const wire::Block>(rollout.release_block())};
  if (block.unrolls() > peer.rollout_unrolls || !dispatcher_->HasCredit(identity))
    return Reject(identity, "it sent more unrolls than it had credit for");
  if (block.weights_version != peer.weights_version)
    return Reject(identity, "it acted with weights that it was not given");
  if (!NoteLevels(identity, peer.environments, rollout)) return Reject(identity, kForeignLevels);
  if (options_.turns && peer.unrolls == 0) ++joins_[peer.id];
  peer.unrolls += block.unrolls();
  shared_.actors.RecordGiveUp(absl::OkStatus());
  peer.lag = shared_.weights.Latest().version - peer.weights_version;
  if (!options_.turns && peer.lag > MaxLag()) {
    shared_.statistics.CountStale(block.unrolls());
    block.block = nullptr;
  }
  // With turns every actor takes part, so the levels that they start with cover all.
  if (!options_.turns && options_.levels > 1) {
    peer.new_levels =
        balancer_.Rebalance(identity, options_.unroll_length, /*learnt=*/block.unrolls() > 0,
                            {rollout.ended().begin(), rollout.ended().end()});
  }
  dispatcher_->Deliver(identity, {std::move(block), std::move(rollout), bytes});
}

int64_t Intake::MaxLag() const {
  if (options_.max_lag > 0) return options_.max_lag;
  if (options_.levels > 1) return INT64_MAX;
  return std::max<int64_t>(200, 20 * (environments_ / options_.batch_size + 1));
}

void Intake::HandleQuery(const std::string& identity, Peer& peer,
                         wire::ActorMessage::Query& query) {
  if (!options_.serves_inference || !dispatcher_->HasCredit(identity) ||
      std::exchange(peer.awaits_answer, true) || ColumnsOf(query.observations()) < 1 ||
      ColumnsOf(query.observations()) > peer.rollout_unrolls) {
    return Reject(identity, "it sent a query that it had no credit for");
  }
  shared_.statistics.CountHeartbeat();
  shared_.queries.Push({identity, std::move(*query.mutable_observations())});
}

void Intake::SendAnswers() {
  for (Answer& answer : shared_.queries.TakeAnswers()) {
    const auto peer = peers_.find(answer.peer);
    if (peer == peers_.end() || !std::exchange(peer->second.awaits_answer, false)) continue;
    if (answer.message.has_refused()) {
      Reject(answer.peer, answer.message.refused());
    } else {
      Send(answer.peer, answer.message);
    }
  }
}

void Intake::Reject(const std::string& identity, const std::string& reason) {
  shared_.statistics.Refuse("an actor", reason);
  wire::LearnerMessage reply;
  reply.set_refused(reason);
  Forget(identity);
  Send(identity, reply);
}

void Intake::GrantCredits() {
  while (const std::optional<Dispatcher::Grant> grant = dispatcher_->NextGrant()) {
    const auto& [identity, publication] = *grant;
    Peer& peer = peers_.at(identity);
    wire::LearnerMessage message;
    wire::LearnerMessage::Credit& credit = *message.mutable_credit();
    credit.set_weights_version(publication.version);
    credit.set_bfloat16_matrices(publication.weights->bfloat16_matrices());
    for (const int32_t level : std::exchange(peer.new_levels, {})) credit.add_levels(level);
    const bool needs_weights =
        std::exchange(peer.weights_version, publication.version) != publication.version &&
        !options_.serves_inference;
    Frames payloads;
    payloads.push_back(needs_weights ? SharedFrame(publication.weights->Pack()) : zmq::message_t());
    if (publication.roster) AddOpponents(*publication.roster, peer.opponents, credit, payloads);
    if (!needs_weights && payloads.size() == 1) payloads.clear();
    Send(identity, message, std::move(payloads));
  }
}

// A silent actor may be alive, as a game may take a minute to reset. It is gone if a send fails.
void Intake::ProbeSilentPeers() {
  const double now = clock_.Seconds();
  if (now - listed_at_ < kListSeconds) return;
  listed_at_ = now;
  std::vector<ActorInfo> actors;
  std::vector<std::string> silent;
  for (const auto& [identity, peer] : peers_) {
    actors.push_back(
        {peer.id, options_.rank, peer.environments, peer.unrolls, peer.lag, now - peer.heard_at});
    if (now - peer.heard_at > kProbeSeconds) silent.push_back(identity);
    ids_.MarkSeen(peer.id, now);
  }
  for (const int actor : shared_.actors.remote_ids()) ids_.MarkSeen(actor, now);
  shared_.actors.SetOwn(std::move(actors));
  Probe(silent, kProbeSeconds);
}

void Intake::Probe(const std::vector<std::string>& identities, double interval_seconds) {
  const double now = clock_.Seconds();
  if (now - probed_at_ < interval_seconds) return;
  probed_at_ = now;
  wire::LearnerMessage probe;
  probe.mutable_alive();
  for (const std::string& identity : identities) Send(identity, probe);
}

// Closing the socket drops what it has not sent, and on a slow network the Done may still be queued
// behind weights. So an actor counts as dismissed only once it has hung up.
void Intake::DismissPeers() {
  for (const auto& [identity, peer] : std::exchange(peers_, {})) SendDone(identity, peer.id);
  Probe(std::vector(leaving_.begin(), leaving_.end()), kLeavingProbeSeconds);
  dismissed_count_ = leaving_.empty() ? static_cast<int>(dismissed_.size()) : 0;
}

void Intake::SendDone(const std::string& identity, int actor) {
  wire::LearnerMessage message;
  message.mutable_done();
  leaving_.insert(identity);
  Send(identity, message);
  dismissed_.insert(actor);
}

void Intake::Send(const std::string& identity, wire::LearnerMessage& message, Frames payloads) {
  Frames frames;
  frames.emplace_back(identity);
  frames.push_back(ToFrame(message));
  std::ranges::move(payloads, std::back_inserter(frames));
  if (!socket_->Send(std::move(frames))) Forget(identity);
}

void Intake::Forget(const std::string& identity) {
  dispatcher_->Leave(identity);
  balancer_.Leave(identity);
  leaving_.erase(identity);
  if (const auto gone = peers_.extract(identity)) environments_ -= gone.mapped().rollout_unrolls;
}

}  // namespace springbok
