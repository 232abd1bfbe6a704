// Waiting for a user's environment, which may be slow or may hang.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>
#include <utility>

#include "common/clock.h"
#include "common/status.h"

namespace springbok {

// For one environment to close.
inline constexpr double kClosingSeconds = 30;

// One wait, as for "gym:Pong-v0 to reset". A timeout of 0 is none.
class CallTimer {
 public:
  CallTimer(std::string what, double timeout_seconds)
      : what_(std::move(what)), timeout_seconds_(timeout_seconds) {}

  // Call often. Says what is awaited once that has taken long, and fails at the timeout.
  absl::Status Check();

 private:
  std::string what_;
  double timeout_seconds_;
  WaitClock clock_;
  bool mentioned_ = false;
};

// Tells the supervisor and the user that environments are still closing, so that both go on
// waiting. Call Repeat often. The first notice comes after a second.
class ClosingNotice {
 public:
  void Repeat();

 private:
  double due_ = Now() + 1;
};

// Watches one thread's calls of a library. Such a call cannot be interrupted, so one that outlasts
// its timeout, or a stop signal by some seconds, ends the process.
class Watchdog {
 public:
  enum class Call { kMake, kReset, kStep, kClose };

  explicit Watchdog(double timeout_seconds);

  template <typename Work>
  auto Guard(Call call, const Work& work) {
    call_.store(call, std::memory_order_relaxed);
    Count();
    auto result = work();
    Count();
    return result;
  }

 private:
  void Count() { marks_.store(++own_marks_, std::memory_order_release); }
  void Watch(const std::stop_token& stop);
  void AwaitCall(uint64_t mark, ClosingNotice& notice);

  double timeout_seconds_;
  uint64_t own_marks_ = 0;
  std::atomic<uint64_t> marks_ = 0;  // Odd during a call.
  std::atomic<Call> call_ = Call::kMake;
  std::jthread thread_;
};

}  // namespace springbok
