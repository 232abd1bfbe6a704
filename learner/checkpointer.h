#pragma once

#include "learner/learner.h"
#include "store/league_files.h"

namespace springbok {

// Writes the first learner's checkpoints. On the other learners its calls do nothing. Used by one
// thread at a time. The arguments must outlive it.
class Checkpointer {
 public:
  Checkpointer(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan);

  bool active() const { return setup_.directory.has_value(); }

  // Writes the league's files. The checkpoints from now on have its table.
  absl::Status SaveLeague(const Counters& counters, const LeagueState& league);
  // Records this start of the run, and saves at once: after a crash, the next start then has this
  // one's settings, and does not repeat its seeds.
  absl::Status SaveFirst(const Counters& counters, const TrainingState& state);
  absl::Status Save(const Counters& counters, const TrainingState& state,
                    CheckpointMarks marks = {});
  // If the run's folder was lost, also saves in a new one beside it, from which the run can resume.
  absl::Status SaveLast(const Counters& counters, const TrainingState& state,
                        CheckpointMarks marks);

 private:
  Checkpoint Assemble(const Counters& counters, const TrainingState& state) const;
  absl::Status SaveElsewhere(const Counters& counters, const TrainingState& state);

  const LearnerOptions& options_;
  LearnerSetup& setup_;
  const Plan& plan_;
  std::optional<LeagueState> league_;
  std::optional<LeagueWriter> league_writer_;
};

}  // namespace springbok
