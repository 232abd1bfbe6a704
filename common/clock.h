#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <utility>

namespace springbok {

// Seconds from an arbitrary start, on a clock that never steps.
inline double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Changes every few milliseconds, and is several times quicker to read than Now.
inline int64_t ClockTick() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Counts the time spent waiting for something, for a loop that looks at it often. Time in which
// the process was stopped, as by Ctrl-Z or a sleeping laptop, does not count.
class WaitClock {
 public:
  void Reset() { *this = {}; }
  double Seconds() {
    const double before = std::exchange(looked_, Now());
    return waited_ += std::min(looked_ - before, 0.5);
  }

 private:
  double looked_ = Now();
  double waited_ = 0;
};

}  // namespace springbok
