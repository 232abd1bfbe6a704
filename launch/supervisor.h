// Supervised child processes. None outlives this process.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "launch/child.h"

namespace springbok {

// The command of actor `actor_id`, which sees no GPU.
Command ActorCommand(int actor_id, std::map<std::string, std::string> flags);

// Whether OwnActors or SuperviseActor started this process.
bool IsLocalActor();

// An actor that is started again when it dies or freezes.
class SupervisedActor {
 public:
  explicit SupervisedActor(Child child) : child_(std::move(child)) {}

  Child& child() { return child_; }
  // Starts the process when that is due. Once it has ended, returns its exit status, and
  // ScheduleRestart must follow.
  absl::StatusOr<std::optional<int>> Poll();
  // For an actor that has been silent for `seconds`. A process that is younger than that is already
  // its replacement, and is left alone.
  void KillIfOlderThan(double seconds);
  // Sets the next start, after a pause that doubles while the actor keeps dying: either without
  // having delivered, or soon and with the same exit status and error. Fails once it has done so
  // too often, but not for a machine that has worked and is now out of reach.
  absl::Status ScheduleRestart(int exit_status);

 private:
  Child child_;
  double start_at_ = 0;
  std::string previous_cause_;
  bool has_worked_ = false;
  int deaths_ = 0;
};

// Asks them to stop, and waits for them while they close their environments.
void StopActors(std::map<int, SupervisedActor>& actors);

// An actor that is connected to a learner, whoever started it.
struct ConnectedActor {
  int id = 0;
  double silent_seconds = 0;
};

// The actors that a learner starts on its own machine. It warns of any actor that stays silent for
// `timeout_seconds`, and replaces it if it is one of these. One thread at a time may use it.
class OwnActors {
 public:
  OwnActors(const std::vector<int>& actor_ids, const std::map<std::string, std::string>& flags,
            double timeout_seconds);
  ~OwnActors() { StopActors(actors_); }
  // Call often. Starts and replaces actors, and fails when one cannot be kept going.
  absl::Status Supervise(std::span<const ConnectedActor> connected);

 private:
  void HandleSilence(std::span<const ConnectedActor> connected);

  std::map<int, SupervisedActor> actors_;
  std::set<int> silent_;
  std::set<int> unreported_;  // Those of `silent_` that our own supervisor has yet to be told of.
  double timeout_seconds_;
  double checked_at_ = 0;
};

// Keeps one actor going for a learner elsewhere, until the run is done.
absl::Status SuperviseActor(int actor_id, const std::map<std::string, std::string>& flags);

// Learners, which end together. Thread-safe.
class Learners {
 public:
  // Starts it. The reference stays valid.
  absl::StatusOr<Child*> Add(Child child);
  // Call often. The error of the first that has failed, if any has.
  absl::Status Poll();
  int running() const;
  void Signal(int signal);
  // Waits until all have ended, or for `seconds` and then while environments are closing. Returns
  // as Poll does.
  absl::Status Await(double seconds);

 private:
  bool closing() const;

  mutable std::mutex mutex_;
  std::deque<Child> children_;
  absl::Status status_;
  bool lost_a_peer_ = false;  // Whether `status_` only says that another learner was lost.
};

}  // namespace springbok
