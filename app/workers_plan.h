// From the rows of a workers file to the command of each process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/options.h"
#include "launch/workers_file.h"

namespace springbok {

struct PlannedProcess {
  std::string role;  // As in "actor 3".
  Command command;
  std::optional<Login> login;  // Nothing if it runs here.
};

struct WorkersPlan {
  std::vector<PlannedProcess> learners;
  std::vector<PlannedProcess> actors;
  bool on_loopback = true;
};

// The commands have `given`'s --logdir, but no --key_file.
absl::StatusOr<WorkersPlan> PlanWorkers(const WorkersFile& file, Settings given);

}  // namespace springbok
