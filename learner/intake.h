#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "common/clock.h"
#include "common/socket.h"
#include "learner/dealer.h"
#include "learner/dispatcher.h"
#include "learner/inbox.h"
#include "learner/monitor.h"
#include "learner/task_numbers.h"

namespace springbok {

struct IntakeOptions {
  int batch_size = 1;                               // Unrolls that one update takes from the queue.
  std::map<std::string, std::string> acting_flags;  // What actors are told.
  uint64_t seed = 0;                                // The actors' seeds derive from it.
  bool serves_inference = false;                    // Then actors get answers instead of weights.
  int unroll_length = 1000;                         // Bounds the size of a message.
  // Older unrolls are dropped. 0: far more than the actors' number explains; or with several levels
  // none, as a late unroll may be all that its level has.
  int64_t max_lag = 0;
  int levels = 1;
  std::optional<TurnOptions> turns;  // With --deterministic.
  int rank = 0;
  // Where each learner takes actors, by rank. The first passes actor i on to learner i mod N.
  std::vector<std::string> learners = {""};
  const Monitor* monitor = nullptr;
};

// The learner's side of the conversation with its actors, on a thread that owns the socket. It
// answers even while an update runs. The inbox must outlive it.
class Intake {
 public:
  Intake(std::unique_ptr<Socket> socket, IntakeOptions options, Inbox& inbox);
  ~Intake();

  // Tells each actor, and each that comes later, that the run is done. Returns once `actors`
  // different tasks have been told and have hung up, or after `seconds`.
  void Dismiss(int actors, double seconds);
  // Throws what has ended the thread, if anything has, such as a lack of memory.
  void RethrowFailure() const {
    if (failed_) std::rethrow_exception(failure_);
  }

 private:
  struct Peer {
    int task = 0;
    uint64_t seed = 0;
    int environments = 0;          // 0 until it is ready.
    int64_t weights_version = -1;  // That it has been sent.
    size_t max_bytes = 0;          // Of its messages, once it is ready.
    int64_t unrolls = 0;
    int64_t lag = 0;
    double contacted = 0;  // On clock_.
    bool asking = false;
    std::vector<int32_t> dealt;  // Its levels for the next credit, if any changes.
  };

  void Serve();
  void Handle(const std::string& id, const zmq::message_t& frame);
  void HandleKnown(const std::string& id, Peer& peer, wire::ActorMessage& message, size_t bytes);
  void Welcome(const std::string& id, int task);
  void Evict(int task);
  void Admit(const std::string& id, Peer& peer, const wire::ActorMessage::Ready& ready);
  void Accept(const std::string& id, Peer& peer, wire::ActorMessage::Rollout& rollout,
              size_t bytes);
  // Notes a Ready's or a Rollout's levels. False if they are not this run's.
  template <typename Message>
  bool NoteLevels(const std::string& id, int environments, const Message& message);
  void Ask(const std::string& id, Peer& peer, wire::ActorMessage::Query& query);
  void SendAnswers();
  void Reject(const std::string& id, const std::string& reason);
  void GrantCredits();
  int64_t MaxLag() const;
  void ProbeSilentPeers();
  // Forgets those that have hung up. Does nothing until that long after the last probe.
  void Probe(const std::vector<std::string>& ids, double interval_seconds);
  void SeeOff();
  void SayDone(const std::string& id, int task);
  // Forgets a peer that cannot be reached.
  void Send(const std::string& id, wire::LearnerMessage& message, zmq::message_t payload = {});
  void Forget(const std::string& id);

  Inbox& inbox_;
  const IntakeOptions options_;
  const uint64_t run_id_;
  std::atomic<bool> done_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;             // Set before failed_.
  std::atomic<int> dismissed_count_ = -1;  // -1 until the known peers have been told.

  // The thread's own.
  std::unique_ptr<Socket> socket_;
  std::map<std::string, Peer> peers_;
  std::map<int, uint64_t> joins_;  // By task.
  std::set<int> dismissed_;
  std::set<std::string> leaving_;  // Told, and still connected.
  TaskNumbers numbers_;
  Dealer dealer_;
  int64_t environments_ = 0;
  int64_t refused_handshakes_ = 0;
  std::unique_ptr<Dispatcher> dispatcher_;
  WaitClock clock_;
  double listed_ = 0;
  double probed_ = 0;

  std::thread thread_;
};

}  // namespace springbok
