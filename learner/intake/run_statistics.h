#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <string_view>

#include "proto/wire.pb.h"
#include "store/progress.h"

namespace springbok {

// Counts what this learner's actors send, until the training thread collects it. Thread-safe.
class RunStatistics {
 public:
  // A rollout that came in a message of `bytes`. Its block is not looked at.
  void AddRollout(int actor, const wire::ActorMessage::Rollout& rollout, int unrolls, size_t bytes);
  void CountStale(int unrolls);
  void CountHeartbeat();
  // Counts something that was refused, and warns of the first few.
  void Refuse(std::string_view what, std::string_view why);
  void LeaveOut(int level, std::string reason);

  Traffic traffic() const;
  // All but the list and the number of actors, which the ActorRegistry has.
  ActorReport TakeReport();
  // The games against a league, of the rollouts that brought the first so many unrolls. Which those
  // are does not depend on how far ahead the actors have played.
  MatchRecords TakeRecords(int64_t unrolls);

 private:
  mutable std::mutex mutex_;  // Guards all below.
  ActorReport report_;
  // For each rollout that had any, with how many unrolls came before it.
  std::deque<std::pair<int64_t, MatchRecords>> records_;
};

}  // namespace springbok
