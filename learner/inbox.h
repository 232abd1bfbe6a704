#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/spec.h"
#include "common/step.h"
#include "learner/query_queue.h"
#include "proto/wire.pb.h"

namespace springbok {

struct Publication {
  int64_t version = 0;  // Updates that went into these weights.
  bool bfloat16_matrices = false;
  std::shared_ptr<const std::string> bytes;
  int64_t learnt = 0;  // Unrolls that had been taken from the inbox for them, since this start.
};

struct Delivery {
  int actor = 0;
  wire::ActorMessage::Rollout rollout;
  size_t bytes = 0;  // Of its message.
};

struct ActorInfo {
  int task = 0;
  int learner = 0;
  int environments = 0;
  int64_t unrolls = 0;  // Since it joined.
  int64_t lag = 0;      // Of its last rollout, on arrival.
  double silent_seconds = 0;
};

struct ReceivedUnroll {
  int actor = 0;
  std::unique_ptr<wire::Unroll> unroll;
};

struct ReceivedEpisode {
  int actor = 0;
  int task = 0;
  uint64_t seed = 0;
  double score = 0;
  int64_t steps = 0;
};

struct Traffic {
  int actors = 0;          // Connected now,
  int playing = 0;         // and with credit. The rest are totals since the learner started.
  int64_t refused = 0;     // Messages and unrolls.
  int64_t stale = 0;       // Unrolls that were dropped for their lag.
  int64_t heartbeats = 0;  // From actors whose environments are slow.
  int64_t unrolls = 0;
  int64_t bytes = 0;  // Of the messages that held those.
  double actor_busy_seconds = 0;
  double actor_idle_seconds = 0;
  CommandCounts games;

  Traffic& operator+=(const Traffic& other);
};

// All that the learner's threads share. Thread-safe.
class Inbox {
 public:
  explicit Inbox(std::optional<Spec> spec);

  // For the main thread.
  std::optional<Spec> AwaitSpec(double seconds) const;
  // Returns `count` unrolls, oldest first, or none if there are fewer after `seconds`.
  std::vector<ReceivedUnroll> Take(int count, double seconds);
  std::vector<ReceivedEpisode> TakeEpisodes();
  // By task id, levels that an actor has said it cannot load, and why.
  std::map<int, std::string> TakeLeftOut();
  // An error once an actor has failed for good, while no other is connected.
  absl::Status CheckHasActors() const;
  void Publish(Publication weights);
  Traffic traffic() const;
  // Up to a second old.
  std::vector<ActorInfo> actors() const;
  // Those of the actors that other learners have.
  void ListTasksElsewhere(std::vector<int> tasks);
  // What the actor said before exiting, since it last joined.
  absl::Status failure(int actor) const;

  // For any. Counts something that was refused, and warns of the first few.
  void Refuse(std::string_view what, std::string_view why);
  QueryQueue& queries() { return queries_; }

  // For the intake thread. wake_fd is readable after anything that may allow a new credit.
  int wake_fd() const { return wake_.get(); }
  void Wake();
  void ClearWake();
  // The first spec becomes the run's. Returns the run's.
  Spec Agree(const Spec& spec);
  void Deliver(Delivery delivery);
  void CountStale(int unrolls);
  void LeaveOut(int task, std::string reason);
  void CountHeartbeat();
  void RecordFailure(int actor, absl::Status failure, bool for_good);
  void SetActors(int connected, int playing);
  void ListActors(std::vector<ActorInfo> actors);
  std::vector<int> tasks_elsewhere() const;
  int64_t queued() const;
  Publication weights() const;
  // From then on, TakePublications returns every one, and not only the latest.
  void KeepPublications();
  std::vector<Publication> TakePublications();

 private:
  Descriptor wake_;
  QueryQueue queries_;
  mutable std::mutex mutex_;  // Guards all below.
  mutable std::condition_variable changed_;
  std::optional<Spec> spec_;
  std::deque<ReceivedUnroll> unrolls_;
  std::vector<ReceivedEpisode> episodes_;
  std::map<int, std::string> left_out_;
  absl::Status given_up_;
  Publication weights_;
  std::optional<std::vector<Publication>> publications_;
  std::vector<ActorInfo> actors_;
  std::vector<int> tasks_elsewhere_;
  Traffic traffic_;
  std::map<int, absl::Status> failures_;
};

}  // namespace springbok
