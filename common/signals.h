#pragma once

#include "absl/status/status.h"

namespace springbok {

// From now on SIGINT, SIGTERM, SIGHUP and the signals with which schedulers and limits give notice
// (SIGUSR1, SIGUSR2, SIGALRM and SIGXCPU) only ask the process to stop. Loops look at StopSignal()
// at least every kPollSeconds. Another SIGINT, some seconds later, ends it at once. A closed pipe,
// or a file at its size limit, is an error to the writer, not a signal.
void CatchStopSignals();

// The first such signal that arrived, or 0.
int StopSignal();
// Stops as if that signal had come, as when another learner got it. 0 does nothing.
void AdoptStopSignal(int signal);
// kCancelled once one has.
absl::Status CheckNotStopped();

// Sleeps, unless one comes.
absl::Status Pause(double seconds);

inline constexpr double kPollSeconds = 0.1;

}  // namespace springbok
