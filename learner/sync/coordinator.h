#pragma once

#include <map>
#include <string>

#include "learner/intake/actor_registry.h"
#include "learner/intake/run_statistics.h"
#include "learner/sync/group.h"
#include "store/training_state.h"

namespace springbok {

// The run as the first learner has found it in its flags and its folder.
struct RunDescription {
  std::map<std::string, std::string> settings;
  Counters counters;
  int64_t stop_at_frames = 0;
};
// Returns the first learner's. All learners call this before any other collective.
RunDescription BroadcastRun(Group& group, const RunDescription& own);

// Makes the decisions that all learners must share: when to update, and when and why to stop. They
// vote before each shared update, and twice a second while any is not ready for it, so that a slow
// learner is told from a dead one. The votes also carry their actors' reports. A learner without a
// group decides alone. Used by one thread; calls may throw GroupLost.
class Coordinator {
 public:
  // All three must outlive this.
  Coordinator(Group* group, ActorRegistry& actors, RunStatistics& statistics)
      : group_(group), actors_(actors), statistics_(statistics) {}

  int rank() const { return group_ ? group_->rank() : 0; }
  int size() const { return group_ ? group_->size() : 1; }
  // Spent in collectives.
  double seconds() const { return group_ ? group_->seconds() : 0; }

  // Returns whether all learners are ready, or the error with which another has stopped. A learner
  // that is not ready must still call this often.
  absl::StatusOr<bool> AllReady(bool ready);
  // Tells the others that this learner has stopped training, unless one of them stopped first.
  // Returns the first error of any learner.
  absl::Status StopTraining(const absl::Status& status);
  // After StopTraining, shares how each learner's last save went. Returns as StopTraining does.
  absl::Status ShareOutcome(const absl::Status& status);

  // Of all learners' actors. With a group, it is as old as the last vote that gathered one.
  ActorReport TakeReport();

 private:
  ActorReport TakeOwnReport();
  absl::StatusOr<bool> Vote(bool ready, const absl::Status& status, bool stopping);
  void GatherReports();

  Group* group_;
  ActorRegistry& actors_;
  RunStatistics& statistics_;
  double voted_at_ = 0;
  double gathered_at_ = 0;
  bool any_stopped_ = false;
  ActorReport gathered_;
};

}  // namespace springbok
