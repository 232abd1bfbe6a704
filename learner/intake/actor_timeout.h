#pragma once

#include <utility>

#include "common/clock.h"
#include "learner/intake/actor_registry.h"
#include "learner/intake/run_statistics.h"

namespace springbok {

// Limits a wait for the actors. A heartbeat from an actor whose games are slow restarts the time.
class ActorTimeout {
 public:
  ActorTimeout(const ActorRegistry& actors, const RunStatistics& statistics, double seconds)
      : actors_(actors), statistics_(statistics), seconds_(seconds) {}

  // Call often during the wait.
  absl::Status Check() {
    const int64_t heartbeats = statistics_.traffic().heartbeats;
    if (std::exchange(heartbeats_, heartbeats) != heartbeats) clock_.Reset();
    if (clock_.Seconds() <= seconds_) return actors_.CheckAnyLeft();
    return Failure("no actor delivered a batch for ", seconds_, " seconds (--peer_timeout_secs)");
  }

 private:
  const ActorRegistry& actors_;
  const RunStatistics& statistics_;
  double seconds_;
  WaitClock clock_;
  int64_t heartbeats_ = 0;
};

}  // namespace springbok
