#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/socket.h"
#include "common/suite.h"
#include "learner/batcher.h"
#include "learner/inbox.h"
#include "learner/inference.h"
#include "learner/monitor.h"
#include "learner/run_directory.h"
#include "learner/sizing.h"
#include "learner/updater.h"

namespace springbok {

struct LearnerOptions {
  Suite suite;
  int num_action_repeats = 1;
  int64_t total_frames = 0;
  uint64_t seed = 1;
  ModelOptions model;
  UpdateOptions update;
  ReplayOptions replay;
  std::optional<InferenceOptions> inference;  // With it, the learner acts for the actors.
  double learning_rate = 0;      // At the start. It falls linearly, to 0 at `total_frames`.
  int64_t normalize_frames = 0;  // After these, the input's statistics are frozen.
  int threads = 0;               // 0: chosen from the model and the cores.
  double checkpoint_seconds = 60;
  int keep_checkpoints = 3;
  double timeout_seconds = 300;  // Without a batch or a heartbeat, before giving up.
  int64_t max_policy_lag = 0;    // As in IntakeOptions.
  bool deterministic = false;
  int cores = 1;       // That this learner and its actors may use.
  int num_actors = 1;  // Of the run,
  int own_actors = 1;  // and of this learner.
  LocalActors local_actors;
  bool quiet = false;  // No progress goes to the console.

  std::string flagfile;                             // Becomes config.flags.
  std::map<std::string, std::string> stored_flags;  // Kept in checkpoints.
  std::map<std::string, std::string> acting_flags;  // Sent to actors.
};

// What a learner is given besides its options.
struct LearnerSetup {
  Compute compute;
  std::unique_ptr<Socket> socket;
  Monitor* monitor = nullptr;
  Group* group = nullptr;  // Null if there is one learner.
  Counters counters;
  // The first learner's alone:
  std::optional<RunDirectory> directory;
  std::optional<Checkpoint> resume_from;
  Start start;
  bool best_is_stale = false;  // It was the best at another task.
  // If neither this nor the checkpoint says, the first actor does.
  std::optional<Spec> spec;
  // Called on the learner's thread after each update, and often in between. An error ends the run,
  // after a last checkpoint.
  std::function<absl::Status(const Inbox&, const Counters&)> watch;
};

// Trains until `total_frames`, and then dismisses the actors. After a stop signal it saves and
// returns kCancelled, and actors on other machines wait for the next learner. Throws GroupLost if
// another learner goes before training has begun.
absl::Status RunLearner(const LearnerOptions& options, LearnerSetup setup);

}  // namespace springbok
