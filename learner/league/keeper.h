#pragma once

#include <functional>
#include <memory>

#include "learner/batching/update_schedule.h"
#include "learner/league/league.h"
#include "learner/sync/group.h"
#include "store/checkpoint.h"

namespace springbok {

// Keeps a league in step with training, on the training thread. It changes only after batches that
// the schedule decides, and by the games of all learners, so every learner has the same league.
// Calls that say so are collectives.
class LeagueKeeper {
 public:
  // Gives the weights as they are, with the run's settings and counters.
  using Snapshot = std::function<Checkpoint()>;

  // `group` may be null. It and `schedule` must outlive this. Only the first learner has a
  // `league`.
  LeagueKeeper(const LeagueOptions& options, LeagueState league, const UpdateSchedule& schedule,
               int64_t total_frames, Group* group, Snapshot snapshot);

  // On the first learner: a league that has no snapshot gets one.
  absl::Status Begin();
  // Collective. Gives the others the first learner's league.
  void Share();

  // Before batch `number` is learnt from, with the games that came with the unrolls up to it.
  // Collective if a review is due.
  void Count(int64_t number, const MatchRecords& records);
  bool ReviewIsDue(int64_t number) const;
  // Once that batch has been learnt from: weighs the pool anew, and may add a snapshot.
  absl::Status Review(int64_t number, int64_t frames);

  const std::shared_ptr<const Roster>& roster() const { return roster_; }
  const LeagueState& league() const { return league_; }

 private:
  absl::Status TakeSnapshot();
  void Weigh();

  LeagueOptions options_;
  LeagueState league_;
  const UpdateSchedule& schedule_;
  int64_t total_frames_;
  Group* group_;
  Snapshot snapshot_;
  MatchRecords unshared_;
  std::shared_ptr<const Roster> roster_;
};

}  // namespace springbok
