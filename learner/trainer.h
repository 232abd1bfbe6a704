#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "learner/council.h"
#include "learner/hunger.h"
#include "learner/learner.h"
#include "learner/metrics.h"

namespace springbok {

// The learner's main loop, from a plan to the last checkpoint.
class Trainer {
 public:
  Trainer(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan, Inbox& inbox,
          Council& council, Metrics metrics, int threads);

  absl::Status Run();

 private:
  // Of an update that has been started.
  struct Pending {
    std::vector<int64_t> lags;
    int64_t learnt = 0;  // As in Publication.
    int64_t steps = 0;   // That it adds to the run's: those of all learners, if it is a shared one.
  };

  int64_t StepsPerBatch() const;
  int64_t FramesStarted() const;
  double LearningRateAt(int64_t frames) const;

  absl::Status Attempt(const std::function<absl::Status()>& work);
  absl::Status OutOfMemory();
  absl::Status Begin();
  absl::Status Loop();
  absl::Status Advance();
  absl::Status DoWhatIsDue(bool updated);
  void StartUpdate();
  absl::Status FinishUpdate();
  absl::Status FinishAll();
  absl::Status Report(bool last);
  Checkpoint Snapshot() const;
  absl::Status Save(bool last);
  absl::Status SaveElsewhere();

  const LearnerOptions& options_;
  LearnerSetup& setup_;
  const Plan& plan_;
  Inbox& inbox_;
  Council& council_;
  Counters counters_;
  Metrics metrics_;
  double clock_origin_;
  Updater updater_;
  Batcher batcher_;
  Hunger hunger_;
  std::optional<InferenceServer> inference_;
  // Never touched, so it takes address space and no memory. Freed for the last save.
  std::unique_ptr<void, void (*)(void*)> reserve_;
  bool interrupted_ = false;  // By an exception, so the other learners may be in any collective.
  bool full_ = false;         // The next batch is.
  std::deque<Pending> pending_;
  int64_t batches_started_ = 0;
  int skipped_in_a_row_ = 0;
  double saved_at_ = 0;
  double update_seconds_ = 0;
};

}  // namespace springbok
