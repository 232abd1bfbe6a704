#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "common/background.h"
#include "learner/checkpointer.h"
#include "learner/progress_line.h"
#include "store/metrics.h"

namespace springbok {

// For a setup that has an evaluator. `listen` hears of each result.
absl::StatusOr<Evaluations> OpenEvaluations(
    const LearnerOptions& options, LearnerSetup& setup,
    std::function<absl::Status(const Evaluation&)> listen = {});

// The reporting thread: writes the logs, the progress line and the checkpoints, in the order in
// which the training thread posted them. So a checkpoint counts exactly the rows that precede it.
// It also keeps the evaluator busy.
// All calls are the training thread's. The first three arguments must outlive this.
class Reporter {
 public:
  Reporter(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan, Metrics metrics);

  // Saves the first checkpoint, and starts the thread. `league` may be null.
  absl::Status Start(const TrainingState& state, const LeagueState* league, FirstFailure& failure);

  // Waits only if the thread has fallen many seconds behind, as on a disk that hangs.
  void Post(Progress progress);
  bool CheckpointIsDue() const;
  // Waits until the checkpoint before has been written, so that no more than one is in memory.
  void AwaitLastSave();
  void PostCheckpoint(Progress progress, TrainingState state, CheckpointMarks marks);

  // These two come at the end, in this order. They stop the reporting thread, and work on the
  // caller's. The first also returns any failure of that thread. The second works even if the first
  // has thrown, and takes only the episodes' counters from the logs.
  absl::Status LogLast(const Progress& progress);
  absl::Status SaveLast(Counters counters, const TrainingState& state, CheckpointMarks marks);
  // After those, if training has reached its end.
  absl::Status AwaitEvaluations();

 private:
  struct Entry {
    Progress progress;
    std::optional<TrainingState> to_save;
    CheckpointMarks marks;
  };

  absl::Status WriteBacklog();
  absl::Status Write(const Entry& entry);
  std::optional<Entry> Pop();
  void ShareStatus();

  const LearnerOptions& options_;
  LearnerSetup& setup_;
  double next_save_at_ = 0;

  // The reporting thread's, while there is one.
  Metrics metrics_;
  ProgressLine line_;
  Checkpointer checkpointer_;
  std::optional<Evaluations> evaluations_;
  int64_t shared_row_ = 0;

  std::mutex mutex_;  // Guards the next three fields.
  std::deque<Entry> backlog_;
  bool saving_ = false;
  absl::Status failure_;  // With which the thread has ended.
  std::condition_variable caught_up_;

  std::optional<PeriodicThread> thread_;
};

}  // namespace springbok
