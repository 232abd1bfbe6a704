#pragma once

#include <memory>
#include <string>

#include "common/process.h"
#include "envs/environment.h"
#include "sc2/install.h"

namespace springbok::sc2 {

// A game that we started, on a free loopback port. Destroying this object ends it, as with Process.
class GameProcess {
 public:
  // Games on one machine launch one at a time. The next may start once this one listens, or after
  // two seconds.
  static absl::StatusOr<std::unique_ptr<GameProcess>> Launch(const Install& install,
                                                             const Heartbeat& heartbeat);

  int port() const { return port_; }
  // Drains the game's output, so that it does not block on a full pipe. Returns kUnavailable once
  // the game has ended.
  absl::Status Check();
  void EndTurn() { turn_ = Descriptor(); }

 private:
  explicit GameProcess(ScratchFolder temporary) : temporary_(std::move(temporary)) {}

  ScratchFolder temporary_;
  Descriptor turn_;
  double launched_at_ = 0;
  int port_ = 0;
  std::unique_ptr<Process> process_;
  std::string tail_;
};

}  // namespace springbok::sc2
