// What the games of one vector share when they can be lost, or can take long.
#pragma once

#include <utility>

#include "envs/environment.h"

namespace springbok {

// Warns of a game that has been lost so many times in a row, and waits longer each time. Too many
// are an error.
absl::Status WaitAfterLoss(int losses, const absl::Status& cause);

// Passes games' heartbeats on. A game is only told kCancelled, so that it cannot mistake the
// heartbeat's error for its own.
class GamesHeartbeat {
 public:
  explicit GamesHeartbeat(Heartbeat heartbeat) : heartbeat_(std::move(heartbeat)) {}
  GamesHeartbeat(const GamesHeartbeat&) = delete;
  GamesHeartbeat& operator=(const GamesHeartbeat&) = delete;

  absl::Status Beat() const { return heartbeat_(); }
  // Refers to this object.
  Heartbeat ForGame();
  // The error of a heartbeat that a game called.
  const absl::Status& interruption() const { return interruption_; }

 private:
  Heartbeat heartbeat_;
  absl::Status interruption_;
};

}  // namespace springbok
