#include "common/signals.h"

#include <atomic>
#include <csignal>

namespace springbok {
namespace {

std::atomic<int> stop_signal = 0;

void Remember(int signal) {
  int none = 0;
  stop_signal.compare_exchange_strong(none, signal);
}

}  // namespace

void CatchStopSignals() {
  struct sigaction action = {};
  action.sa_handler = Remember;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup a hang-up stays ignored.
  struct sigaction hang_up = {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // Inherited as ignored, this would lose the exit status of every child.
  std::signal(SIGCHLD, SIG_DFL);
}

int StopSignal() { return stop_signal; }

absl::Status CheckNotStopped() {
  return stop_signal == 0 ? absl::OkStatus() : absl::CancelledError("stopped by a signal");
}

}  // namespace springbok
