// From the rows of a workers file to the command of each process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"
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

// Gives `given` the file's numbers of learners and actors, and refuses flags that contradict it.
absl::Status TakeCounts(const WorkersFile& file, Settings& given);

// The commands have `given`'s --logdir, but no --key_file.
WorkersPlan PlanWorkers(const WorkersFile& file, Settings given);

}  // namespace springbok
