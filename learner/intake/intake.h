#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/clock.h"
#include "common/socket.h"
#include "learner/intake/actor_ids.h"
#include "learner/intake/dispatcher.h"
#include "learner/intake/level_balancer.h"
#include "learner/intake/monitor.h"
#include "learner/intake/shared_state.h"

namespace springbok {

struct IntakeOptions {
  int batch_size = 1;                               // Unrolls that one update takes from the queue.
  std::map<std::string, std::string> acting_flags;  // What actors are told.
  uint64_t seed = 0;                                // The actors' seeds derive from it.
  bool serves_inference = false;                    // Then actors get answers instead of weights.
  int unroll_length = 1000;                         // Bounds the size of a message.
  // Unrolls with more lag are dropped. 0 chooses a limit far above the usual lag, or with several
  // levels no limit, as a late unroll may be all that its level has.
  int64_t max_lag = 0;
  int levels = 1;
  std::optional<TurnOptions> turns;  // With --deterministic.
  int rank = 0;
  // Where each learner takes actors, by rank. The first passes actor i on to learner i mod N.
  std::vector<std::string> learners = {""};
  const Monitor* monitor = nullptr;
};

// The intake thread, which owns the socket: the learner's side of the conversation with its actors.
// It answers even while an update runs. The shared state must outlive it.
class Intake {
 public:
  Intake(std::unique_ptr<Socket> socket, IntakeOptions options, SharedState& shared);
  ~Intake();

  // Tells each actor, and each that comes later, that the run is done. Returns once `actors`
  // different actors have been told and have hung up, or after `seconds`.
  void Dismiss(int actors, double seconds);

 private:
  struct Peer {
    int id = 0;
    uint64_t seed = 0;
    int environments = 0;          // 0 until it is ready.
    int rollout_unrolls = 0;       // One for each of those, or for each of their seats.
    std::set<int> opponents;       // That its last credit named.
    int64_t weights_version = -1;  // That it has been sent.
    size_t max_bytes = 0;          // Of its messages, once it is ready.
    int64_t unrolls = 0;
    int64_t lag = 0;
    double heard_at = 0;  // On clock_.
    bool awaits_answer = false;
    std::vector<int32_t> new_levels;  // For its next credit. Empty if none changes.
  };

  absl::Status Serve();
  void Handle(const std::string& identity, const zmq::message_t& frame);
  void HandleKnown(const std::string& identity, Peer& peer, wire::ActorMessage& message,
                   size_t bytes);
  void AnswerHello(const std::string& identity, int actor);
  // Drops the peer that has this actor id, if there is one.
  void Evict(int actor);
  void HandleReady(const std::string& identity, Peer& peer, const wire::ActorMessage::Ready& ready);
  void HandleRollout(const std::string& identity, Peer& peer, wire::ActorMessage::Rollout& rollout,
                     size_t bytes);
  // Notes a Ready's or a Rollout's levels. False if they are not this run's.
  template <typename Message>
  bool NoteLevels(const std::string& identity, int environments, const Message& message);
  void HandleQuery(const std::string& identity, Peer& peer, wire::ActorMessage::Query& query);
  void SendAnswers();
  void Reject(const std::string& identity, const std::string& reason);
  void GrantCredits();
  int64_t MaxLag() const;
  void ProbeSilentPeers();
  // Sends each a message, to find and forget those that have hung up. Does nothing within
  // `interval_seconds` of the last probe.
  void Probe(const std::vector<std::string>& identities, double interval_seconds);
  void DismissPeers();
  void SendDone(const std::string& identity, int actor);
  // Forgets a peer that cannot be reached.
  void Send(const std::string& identity, wire::LearnerMessage& message, Frames payloads = {});
  void Forget(const std::string& identity);

  SharedState& shared_;
  const IntakeOptions options_;
  const uint64_t run_id_;
  std::atomic<bool> done_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> ended_ = false;        // The thread has, for whatever reason.
  std::atomic<int> dismissed_count_ = -1;  // -1 until the known peers have been told.

  // The thread's own.
  std::unique_ptr<Socket> socket_;
  std::map<std::string, Peer> peers_;  // By identity on the socket.
  std::map<int, uint64_t> joins_;      // By actor id: how many seeds it has been given.
  std::set<int> dismissed_;
  std::set<std::string> leaving_;  // Peers that were told of the end, and are still connected.
  ActorIds ids_;
  LevelBalancer balancer_;
  int64_t environments_ = 0;
  int64_t refused_handshakes_ = 0;
  std::unique_ptr<Dispatcher> dispatcher_;
  WaitClock clock_;
  double listed_at_ = 0;
  double probed_at_ = 0;

  BackgroundThread thread_;
};

}  // namespace springbok
