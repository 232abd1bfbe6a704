#pragma once

#include <utility>

#include "common/clock.h"
#include "learner/inbox.h"

namespace springbok {

// Tells actors that are gone from those whose games are only slow.
class Hunger {
 public:
  Hunger(const Inbox& inbox, double timeout_seconds)
      : inbox_(inbox), timeout_seconds_(timeout_seconds) {}

  void Feed() { clock_.Reset(); }
  absl::Status Check() {
    const int64_t heartbeats = inbox_.traffic().heartbeats;
    if (std::exchange(heartbeats_, heartbeats) != heartbeats) Feed();
    if (clock_.Seconds() <= timeout_seconds_) return inbox_.CheckHasActors();
    return Failure("no actor delivered a batch for ", timeout_seconds_,
                   " seconds (--peer_timeout_secs)");
  }

 private:
  const Inbox& inbox_;
  double timeout_seconds_;
  WaitClock clock_;
  int64_t heartbeats_ = 0;
};

}  // namespace springbok
