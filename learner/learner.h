#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "common/socket.h"
#include "learner/evaluations.h"
#include "learner/intake/actor_registry.h"
#include "learner/intake/monitor.h"
#include "learner/options.h"
#include "store/run_directory.h"

namespace springbok {

// Called on the training thread after each update, which waits for it. An error ends the run.
using Observer = std::function<absl::Status(const Counters&, const ActorRegistry&)>;

// A run's settings, once the defaults that depend on its spec are known.
struct Settled {
  LearnerOptions options;
  Start start;
};

// What a learner is given besides its options.
struct LearnerSetup {
  Compute compute;
  std::unique_ptr<Socket> socket;
  Monitor* monitor = nullptr;
  Group* group = nullptr;  // Null if there is one learner.
  Counters counters;
  // If neither this nor the checkpoint has the spec, the first actor's is taken.
  std::optional<Spec> spec;
  // Called often on a thread of its own, until training ends. An error ends the run.
  std::function<absl::Status(const ActorRegistry&)> supervise;
  Observer observe;
  // All learners call this together, when they know the spec. It changes no option that actors are
  // sent, nor the batch's size.
  std::function<absl::StatusOr<Settled>(const Spec&)> settle;

  // Only the first learner has these.
  std::optional<RunDirectory> directory;
  std::optional<Checkpoint> resume_from;
  LeagueState league;  // That the run starts with, if it has a league.
  Start start;
  bool best_is_stale = false;  // The best checkpoint is from before the task changed.
  Evaluator* evaluator = nullptr;
};

// Trains until its last frame, waits for the evaluations, and then dismisses the actors. After an
// error it saves a last checkpoint. After a stop signal it saves and returns kCancelled, and actors
// on other machines wait for the next learner. Throws GroupLost if another learner goes before
// training has begun.
absl::Status RunLearner(LearnerOptions options, LearnerSetup setup);

}  // namespace springbok
