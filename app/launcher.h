#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/process.h"
#include "learner/inbox.h"

namespace springbok {

// The actor processes of an all-local run. Used by the main thread. None outlives it.
class Launcher {
 public:
  // `flags` go to each actor, after its role.
  Launcher(int count, std::vector<std::string> flags);

  // Starts the actors that are due: at first all, then each that died, after a pause that doubles
  // while it keeps dying without having delivered. Fails once one has done so too often.
  absl::Status Supervise(const Inbox& inbox);

 private:
  struct Actor {
    std::unique_ptr<Process> process;
    double start_at = 0;
    int64_t rollouts = 0;  // That this task had delivered when it last died.
    int deaths = 0;        // Since it last delivered.
  };

  absl::Status Bury(int task, int exit_status, const Inbox& inbox);

  std::vector<std::string> flags_;
  std::vector<Actor> actors_;
  double checked_at_ = 0;
};

}  // namespace springbok
