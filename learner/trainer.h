#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "learner/batching/batch_feed.h"
#include "learner/intake/shared_state.h"
#include "learner/league/keeper.h"
#include "learner/learner.h"
#include "learner/reporter.h"
#include "learner/sync/coordinator.h"

namespace springbok {

// The training thread's loop, from the first weights to the last checkpoint. It takes full batches,
// updates, and hands the weights and the figures on. All arguments must outlive it.
class Trainer {
 public:
  Trainer(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan,
          const UpdateSchedule& schedule, SharedState& shared, Coordinator& coordinator,
          Reporter& reporter);

  absl::Status Run();

 private:
  // Of an update that has been started.
  struct Pending {
    BatchOrigin origin;
    int64_t version = 0;  // That it starts from.
    int64_t agent_steps = 0;
    bool learns = true;
  };

  absl::Status Begin();
  absl::Status Loop();
  absl::Status End(absl::Status status);

  CheckpointMarks MarksAfter(int64_t number) const;
  absl::Status AdoptFirstLearnersState();
  TrainingState StateToSave() const;
  Checkpoint Frozen();
  absl::Status AverageWeights(double share);
  absl::Status ReviewLeague(int64_t number);
  void Publish(std::shared_ptr<PublishedWeights> weights, int64_t unrolls_taken);
  absl::Status Restore(const Checkpoint& checkpoint);
  absl::StatusOr<BatchOrigin> AwaitBatch(bool shared);
  void StartUpdate(const ScheduledBatch& batch, const BatchOrigin& origin);
  absl::Status FinishUpdate();
  absl::Status FinishAll();
  absl::Status CheckGradient(float norm);
  Progress TakeProgress();

  // Runs `work` and turns what it throws into a status, so that the last save can still follow.
  absl::Status Attempt(const std::function<absl::Status()>& work);
  // Frees what the last save does not need, and gives a lack of memory its likely cause.
  absl::Status ExplainLackOfMemory(const absl::Status& status);

  const LearnerOptions& options_;
  LearnerSetup& setup_;
  const Plan& plan_;
  const UpdateSchedule& schedule_;
  SharedState& shared_;
  Coordinator& coordinator_;
  Reporter& reporter_;
  Counters counters_;  // Without the episodes, which the reporter counts.
  double clock_origin_;
  BusySeconds busy_;
  Updater updater_;
  ReplayBuffer replay_;  // The batching thread's, while there is a feed.
  std::optional<BatchFeed> feed_;
  std::optional<LeagueKeeper> league_;
  std::deque<Pending> pending_;
  std::vector<float> mean_weights_;
  int skipped_in_a_row_ = 0;
  // Never touched, so it takes address space and no memory. Freed for the last save.
  std::unique_ptr<void, void (*)(void*)> reserve_;
  bool interrupted_ = false;  // By an exception, so the other learners may be in any collective.
};

}  // namespace springbok
