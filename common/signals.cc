#include "common/signals.h"

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <thread>

#include "common/clock.h"

namespace springbok {
namespace {

// Launchers often deliver one signal twice, so only a later SIGINT ends the process at once.
constexpr time_t kRepeatSeconds = 2;

std::atomic<int> stop_signal = 0;
std::atomic<time_t> stopped_at = std::numeric_limits<time_t>::max();

void Remember(int signal) {
  const time_t now = std::time(nullptr);
  if (int none = 0; stop_signal.compare_exchange_strong(none, signal)) {
    stopped_at = now;
  } else if (signal == SIGINT && now - stopped_at > kRepeatSeconds) {
    std::_Exit(128 + signal);
  }
}

}  // namespace

void CatchStopSignals() {
  struct sigaction action = {};
  action.sa_handler = Remember;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // A signal that was inherited as ignored stays ignored, as SIGHUP is under nohup.
  for (const int signal : {SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) {
    struct sigaction inherited = {};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Inherited as ignored, this would lose the exit status of every child.
  std::signal(SIGCHLD, SIG_DFL);
}

void AdoptStopSignal(int signal) {
  if (signal != 0 && stop_signal == 0) Remember(signal);
}

int StopSignal() { return stop_signal; }

absl::Status Pause(double seconds) {
  for (const double end = Now() + seconds; stop_signal == 0 && Now() < end;) {
    std::this_thread::sleep_for(std::chrono::duration<double>(std::min(end - Now(), kPollSeconds)));
  }
  return CheckNotStopped();
}

absl::Status CheckNotStopped() {
  return stop_signal == 0 ? absl::OkStatus() : absl::CancelledError("stopped by a signal");
}

}  // namespace springbok
