#include "learner/intake.h"

#include <chrono>
#include <random>
#include <utility>
#include <vector>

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
// Of a message that holds no unrolls.
constexpr size_t kSmallMessageBytes = 1 << 20;
constexpr size_t kLongestReason = 1000;
constexpr const char* kForeignLevels = "its levels are not this run's";
constexpr int kMaxEnvironments = 1 << 16;

uint64_t NewRunId() {
  std::random_device entropy;
  return MixSeed({entropy(), entropy()}) | 1;
}

}  // namespace

Intake::Intake(std::unique_ptr<Socket> socket, IntakeOptions options, Inbox& inbox)
    : inbox_(inbox),
      options_(std::move(options)),
      run_id_(NewRunId()),
      socket_(std::move(socket)),
      dealer_(options_.levels),
      dispatcher_(options_.turns ? MakeTurnDispatcher(inbox, *options_.turns)
                                 : MakeFreeDispatcher(inbox, options_.batch_size)),
      thread_([this] { Serve(); }) {}

Intake::~Intake() {
  stopping_ = true;
  inbox_.Wake();
  thread_.join();
}

void Intake::Dismiss(int actors, double seconds) {
  done_ = true;
  inbox_.Wake();
  WaitClock waited;
  while (dismissed_count_ < 0 ||
         (dismissed_count_ < actors && waited.Seconds() < seconds && !StopSignal())) {
    if (failed_) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

void Intake::Serve() try {
  while (!stopping_) {
    const std::optional<Frames> frames =
        socket_->Receive(done_ ? kLeavingProbeSeconds : kListSeconds, inbox_.wake_fd());
    inbox_.ClearWake();
    if (frames) Handle(frames->front().to_string(), frames->back());
    for (; refused_handshakes_ < socket_->refusals(); ++refused_handshakes_) {
      inbox_.Refuse("a connection", "it is not an actor with this run's --key_file");
    }
    if (done_) {
      SeeOff();
      continue;
    }
    SendAnswers();
    GrantCredits();
    ProbeSilentPeers();

    inbox_.SetActors(static_cast<int>(peers_.size()), dispatcher_->playing());
  }
} catch (const std::exception&) {
  failure_ = std::current_exception();
  failed_ = true;
}

void Intake::Handle(const std::string& id, const zmq::message_t& frame) {
  wire::LearnerMessage reply;
  const auto found = peers_.find(id);
  if (frame.size() > kSmallMessageBytes + (found == peers_.end() ? 0 : found->second.max_bytes)) {
    if (found != peers_.end())
      return Reject(id, "it sent a message that is too large for this run");
    // It may be a rollout for the learner before this one.
    if (!done_) inbox_.Refuse("a message", "it is too large for a peer that has not joined");
    done_ ? reply.mutable_done() : reply.mutable_rejoin();
    return Send(id, reply);
  }
  wire::ActorMessage message;
  if (!FromFrame(frame, message) || message.protocol_version() == 0) {
    return inbox_.Refuse("a message", "it is not in Springbok's protocol");
  }
  if (message.protocol_version() != kProtocolVersion) {
    return Reject(id, absl::StrCat("it speaks protocol ", message.protocol_version(), ", not ",
                                   kProtocolVersion, "; run the same release on both"));
  }
  if (message.has_hello())
    return Welcome(id, numbers_.For(id, message.hello().task(), clock_.Seconds()));
  if (message.has_status()) {
    reply.set_status(options_.monitor ? options_.monitor->status() : "{}");
    return Send(id, reply);
  }
  if (found == peers_.end() || message.run_id() != run_id_) {
    if (message.has_rollout() && !done_) inbox_.Refuse("a rollout", "it is from another run");
    done_ ? reply.mutable_done() : reply.mutable_rejoin();
    if (!done_) Forget(id);
    return Send(id, reply);
  }
  HandleKnown(id, found->second, message, frame.size());
}

void Intake::HandleKnown(const std::string& id, Peer& peer, wire::ActorMessage& message,
                         size_t bytes) {
  peer.contacted = clock_.Seconds();
  if (message.has_ready()) return Admit(id, peer, message.ready());
  if (message.has_rollout()) return Accept(id, peer, *message.mutable_rollout(), bytes);
  if (message.has_query()) return Ask(id, peer, *message.mutable_query());
  if (message.has_working()) return inbox_.CountHeartbeat();
  if (message.has_failed()) {
    const std::string reason = Printable(message.failed().reason(), kLongestReason);
    LOG(WARNING) << "actor " << peer.task << " failed: " << reason;
    inbox_.RecordFailure(peer.task,
                         message.failed().bad_input() ? BadInput(reason) : Failure(reason),
                         message.failed().for_good());
    return Forget(id);
  }
  // If the main thread has hung, actors should give up as they would on a dead learner.
  if (options_.monitor != nullptr && options_.monitor->hung()) return;
  wire::LearnerMessage reply;
  reply.mutable_alive();
  Send(id, reply);
}

void Intake::Welcome(const std::string& id, int task) {
  if (done_) return SayDone(id, task);
  wire::LearnerMessage reply;
  if (const size_t owner = task % options_.learners.size(); options_.rank == 0 && owner != 0) {
    reply.mutable_redirect()->set_address(options_.learners[owner]);
    reply.mutable_redirect()->set_task(task);
    return Send(id, reply);
  }
  // An actor repeats its Hello until it is answered. Every other Hello gets seeds of its own; with
  // turns, every other Hello after seeds that were learnt from.
  if (const auto known = peers_.find(id); known == peers_.end() || known->second.environments > 0) {
    Forget(id);
    if (options_.turns) Evict(task);
    inbox_.RecordFailure(task, absl::OkStatus(), /*for_good=*/false);
    peers_[id] = {.task = task,
                  .seed = MixSeed({options_.seed, static_cast<uint64_t>(task), joins_[task]}),
                  .contacted = clock_.Seconds()};
    joins_[task] += options_.turns ? 0 : 1;
  }
  wire::LearnerMessage::Settings& settings = *reply.mutable_settings();
  settings.set_run_id(run_id_);
  settings.set_task(task);
  settings.set_seed(peers_[id].seed);
  settings.mutable_flags()->insert(options_.acting_flags.begin(), options_.acting_flags.end());
  Send(id, reply);
}

void Intake::Evict(int task) {
  const auto old =
      std::ranges::find(peers_, task, [](const auto& entry) { return entry.second.task; });
  if (old == peers_.end()) return;
  const std::string id = old->first;
  wire::LearnerMessage message;
  message.set_refused("another actor has taken its --task");
  Forget(id);
  Send(id, message);
}

template <typename Message>
bool Intake::NoteLevels(const std::string& id, int environments, const Message& message) {
  for (const auto& [level, reason] : message.left_out()) {
    inbox_.LeaveOut(level, Printable(reason, kLongestReason));
    dealer_.Withhold(id, level);
  }
  return message.levels_size() <= environments && dealer_.Seat(id, message.levels());
}

void Intake::Admit(const std::string& id, Peer& peer, const wire::ActorMessage::Ready& ready) {
  const absl::StatusOr<Spec> spec = DecodeSpec(ready.spec());
  if (!spec.ok()) return Reject(id, std::string(spec.status().message()));
  if (peer.environments > 0 || ready.environments() < 1 ||
      ready.environments() > kMaxEnvironments) {
    return Reject(
        id, absl::StrCat("it must be ready once, with 1 to ", kMaxEnvironments, " environments"));
  }
  if (const Spec ours = inbox_.Agree(*spec); ours != *spec) {
    return Reject(id, absl::StrCat("its environment has [", Describe(*spec),
                                   "] but the run's has [", Describe(ours), "]"));
  }
  if (!NoteLevels(id, ready.environments(), ready)) return Reject(id, kForeignLevels);
  const int learners = static_cast<int>(options_.learners.size());
  if (const absl::Status seated = dispatcher_->Join(id, peer.task / learners, ready.environments());
      !seated.ok()) {
    return Reject(id, std::string(seated.message()));
  }
  if (options_.turns && joins_[peer.task] > 0) {
    LOG(WARNING) << "actor " << peer.task << " has started again, so this run will not repeat";
  }
  peer.environments = ready.environments();
  environments_ += peer.environments;
  // Each step may also bring a final observation and a game's return.
  constexpr size_t kStateBytes = 1 << 16;
  const int steps = options_.unroll_length;
  peer.max_bytes = peer.environments *
                   (3 * Batch::BytesFor(*spec, {steps, 1}) + size_t{1024} * steps + kStateBytes);
}

void Intake::Accept(const std::string& id, Peer& peer, wire::ActorMessage::Rollout& rollout,
                    size_t bytes) {
  if (rollout.unrolls_size() > peer.environments || !dispatcher_->HasCredit(id)) {
    return Reject(id, "it sent more unrolls than it had credit for");
  }
  for (const wire::Unroll& unroll : rollout.unrolls()) {
    if (unroll.weights_version() != peer.weights_version) {
      return Reject(id, "it acted with weights that it was not given");
    }
  }
  if (!NoteLevels(id, peer.environments, rollout)) return Reject(id, kForeignLevels);
  if (options_.turns && peer.unrolls == 0) ++joins_[peer.task];
  peer.unrolls += rollout.unrolls_size();
  peer.lag = inbox_.weights().version - peer.weights_version;
  if (!options_.turns && peer.lag > MaxLag()) {
    inbox_.CountStale(rollout.unrolls_size());
    rollout.clear_unrolls();
  }
  // With turns every actor takes part, so the first deal covers all levels.
  if (!options_.turns && options_.levels > 1) {
    peer.dealt = dealer_.Deal(id, options_.unroll_length, /*learnt=*/rollout.unrolls_size() > 0,
                              {rollout.ended().begin(), rollout.ended().end()});
  }
  dispatcher_->Deliver(id, {peer.task, std::move(rollout), bytes});
}

int64_t Intake::MaxLag() const {
  if (options_.max_lag > 0) return options_.max_lag;
  if (options_.levels > 1) return INT64_MAX;
  return std::max<int64_t>(200, 20 * (environments_ / options_.batch_size + 1));
}

void Intake::Ask(const std::string& id, Peer& peer, wire::ActorMessage::Query& query) {
  if (!options_.serves_inference || !dispatcher_->HasCredit(id) ||
      std::exchange(peer.asking, true) || query.observations_size() != peer.environments) {
    return Reject(id, "it sent a query that it had no credit for");
  }
  inbox_.CountHeartbeat();
  inbox_.queries().Push({id, std::move(query)});
}

void Intake::SendAnswers() {
  for (Answer& answer : inbox_.queries().TakeAnswers()) {
    const auto peer = peers_.find(answer.peer);
    if (peer == peers_.end() || !std::exchange(peer->second.asking, false)) continue;
    if (answer.message.has_refused()) {
      Reject(answer.peer, answer.message.refused());
    } else {
      Send(answer.peer, answer.message);
    }
  }
}

void Intake::Reject(const std::string& id, const std::string& reason) {
  inbox_.Refuse("an actor", reason);
  wire::LearnerMessage reply;
  reply.set_refused(reason);
  Forget(id);
  Send(id, reply);
}

void Intake::GrantCredits() {
  while (const std::optional<Dispatcher::Grant> grant = dispatcher_->NextGrant()) {
    const auto& [id, weights] = *grant;
    wire::LearnerMessage message;
    message.mutable_credit()->set_weights_version(weights.version);
    message.mutable_credit()->set_bfloat16_matrices(weights.bfloat16_matrices);
    for (const int32_t level : std::exchange(peers_.at(id).dealt, {}))
      message.mutable_credit()->add_levels(level);
    const bool stale =
        std::exchange(peers_.at(id).weights_version, weights.version) != weights.version;
    Send(id, message,
         stale && !options_.serves_inference ? SharedFrame(weights.bytes) : zmq::message_t());
  }
}

// Silence alone proves nothing, as a game may take a minute to reset. A failed send does.
void Intake::ProbeSilentPeers() {
  const double now = clock_.Seconds();
  if (now - listed_ < kListSeconds) return;
  listed_ = now;
  std::vector<ActorInfo> actors;
  std::vector<std::string> silent;
  for (const auto& [id, peer] : peers_) {
    actors.push_back({peer.task, options_.rank, peer.environments, peer.unrolls, peer.lag,
                      now - peer.contacted});
    if (now - peer.contacted > kProbeSeconds) silent.push_back(id);
    numbers_.Saw(peer.task, now);
  }
  for (const int task : inbox_.tasks_elsewhere()) numbers_.Saw(task, now);
  inbox_.ListActors(std::move(actors));
  Probe(silent, kProbeSeconds);
}

void Intake::Probe(const std::vector<std::string>& ids, double interval_seconds) {
  const double now = clock_.Seconds();
  if (now - probed_ < interval_seconds) return;
  probed_ = now;
  wire::LearnerMessage probe;
  probe.mutable_alive();
  for (const std::string& id : ids) Send(id, probe);
}

// Closing the socket soon drops what it has not sent, and on a slow network the last word may still
// be queued behind weights. An actor has heard it once it has hung up.
void Intake::SeeOff() {
  for (const auto& [id, peer] : std::exchange(peers_, {})) SayDone(id, peer.task);
  Probe(std::vector(leaving_.begin(), leaving_.end()), kLeavingProbeSeconds);
  dismissed_count_ = leaving_.empty() ? static_cast<int>(dismissed_.size()) : 0;
}

void Intake::SayDone(const std::string& id, int task) {
  wire::LearnerMessage message;
  message.mutable_done();
  leaving_.insert(id);
  Send(id, message);
  dismissed_.insert(task);
}

void Intake::Send(const std::string& id, wire::LearnerMessage& message, zmq::message_t payload) {
  Frames frames;
  frames.emplace_back(id);
  frames.push_back(ToFrame(message));
  if (!payload.empty()) frames.push_back(std::move(payload));
  if (!socket_->Send(std::move(frames))) Forget(id);
}

void Intake::Forget(const std::string& id) {
  dispatcher_->Leave(id);
  dealer_.Leave(id);
  leaving_.erase(id);
  if (const auto gone = peers_.extract(id)) environments_ -= gone.mapped().environments;
}

}  // namespace springbok
