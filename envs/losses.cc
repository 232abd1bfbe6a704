#include "envs/losses.h"

#include "absl/log/log.h"
#include "common/signals.h"

namespace springbok {

absl::Status WaitAfterLoss(int losses, const absl::Status& cause) {
  constexpr int kMaxLosses = 6;
  constexpr double kFirstPauseSeconds = 0.1;
  if (losses >= kMaxLosses)
    return Failure("a game was lost ", losses, " times in a row: ", cause.message());
  LOG(WARNING) << cause.message() << "; starting a new game";
  return Pause(kFirstPauseSeconds * ((1 << (losses - 1)) - 1));
}

Heartbeat GamesHeartbeat::ForGame() {
  return [this] {
    if (interruption_.ok()) interruption_ = heartbeat_();
    return interruption_.ok() ? interruption_ : absl::CancelledError(interruption_.message());
  };
}

}  // namespace springbok
