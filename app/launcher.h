// Actor processes that are started again when they die. None outlives the thread that started it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/arguments.h"
#include "common/process.h"
#include "learner/inbox.h"

namespace springbok {

// Whether this process is such an actor.
bool IsSupervised();

class SupervisedActor {
 public:
  // `flags` go to the actor, after its role.
  SupervisedActor(int task, const Settings& flags);

  // Starts the process when that is due, and passes its output on. Once it has ended, returns its
  // exit status, and Bury must follow.
  absl::StatusOr<std::optional<int>> Poll();
  // Sets the next start, after a pause that doubles while the actor keeps dying: either without
  // having delivered, or soon and with the same words. Fails once it has done so too often.
  // `failure` is what it told the learner, if anything.
  absl::Status Bury(int exit_status, const absl::Status& failure);

  // Of the latest process.
  bool delivered() const { return delivered_; }
  std::string last_words() const;

 private:
  void PassOn(std::string_view output);

  int task_;
  Command command_;
  std::unique_ptr<Process> process_;
  double start_at_ = 0;
  std::string unfinished_line_;
  std::string tail_;
  std::string cause_before_;
  bool delivered_ = false;
  int deaths_ = 0;
};

// The actors of an all-local run.
class Launcher {
 public:
  Launcher(int count, const Settings& flags);

  absl::Status Supervise(const Inbox& inbox);

 private:
  std::vector<SupervisedActor> actors_;
  double checked_at_ = 0;
};

// Keeps one actor going for a learner elsewhere, until the run is done.
absl::Status SuperviseActor(int task, const Settings& flags);

}  // namespace springbok
