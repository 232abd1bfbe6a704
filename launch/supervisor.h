// Children that are looked after. None outlives the thread that started it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "launch/child.h"
#include "learner/inbox.h"

namespace springbok {

// The command of actor `task`, which sees no GPU.
Command ActorCommand(int task, std::map<std::string, std::string> flags);

// Whether OwnActors or SuperviseActor started this process.
bool IsLocalActor();

// An actor that is started again when it dies or freezes.
class SupervisedActor {
 public:
  explicit SupervisedActor(Child child) : child_(std::move(child)) {}

  Child& child() { return child_; }
  // Starts the process when that is due. Once it has ended, returns its exit status, and Bury must
  // follow.
  absl::StatusOr<std::optional<int>> Poll();
  // For an actor that has been silent so long. A younger process has already taken its place.
  void KillIfOlderThan(double seconds);
  // Sets the next start, after a pause that doubles while the actor keeps dying: either without
  // having delivered, or soon and with the same words. Fails once it has done so too often, but
  // not for a machine that has worked and is now out of reach. `failure` is what it told the
  // learner, if anything.
  absl::Status Bury(int exit_status, const absl::Status& failure = absl::OkStatus());

 private:
  Child child_;
  double start_at_ = 0;
  std::string cause_before_;
  bool has_worked_ = false;
  int deaths_ = 0;
};

// Asks them to stop, and waits for them while they close their environments.
void StopActors(std::map<int, SupervisedActor>& actors);

// The actors that a learner starts on its own machine. It warns of any actor that stays silent for
// `timeout_seconds`, and replaces it if it is one of these.
class OwnActors {
 public:
  OwnActors(const std::vector<int>& tasks, const std::map<std::string, std::string>& flags,
            double timeout_seconds);
  ~OwnActors() { StopActors(actors_); }
  absl::Status Supervise(const Inbox& inbox);

 private:
  void NoteSilence(const Inbox& inbox);

  std::map<int, SupervisedActor> actors_;
  std::set<int> silent_;
  double timeout_seconds_;
  double checked_at_ = 0;
};

// The task of the actor, if this line of a learner's is that warning.
std::optional<int> SilentActorIn(std::string_view line);

// Keeps one actor going for a learner elsewhere, until the run is done.
absl::Status SuperviseActor(int task, const std::map<std::string, std::string>& flags);

// Learners, which end together.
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
  std::deque<Child> children_;
  absl::Status status_;
  bool blames_another_ = false;
};

}  // namespace springbok
