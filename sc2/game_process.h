#pragma once

#include <memory>
#include <string>

#include "common/process.h"
#include "envs/environment.h"
#include "sc2/install.h"

namespace springbok::sc2 {

// A game that we started, on a free loopback port. It goes with this object, as Process says.
class GameProcess {
 public:
  // Launches on one machine take turns. This one's lasts until it has listened, or for two seconds.
  static absl::StatusOr<std::unique_ptr<GameProcess>> Launch(const Install& install,
                                                             const Heartbeat& heartbeat);

  int port() const { return port_; }
  // Reads its output, which it would otherwise wait for. kUnavailable once it has ended.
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
