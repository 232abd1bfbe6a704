#include "envs/timeouts.h"

#include <array>
#include <cstdlib>

#include "absl/log/log.h"
#include "common/events.h"
#include "common/signals.h"

namespace springbok {
namespace {

constexpr double kMentionSeconds = 10;
constexpr double kStoppingSeconds = 4;
constexpr std::chrono::milliseconds kLookInterval(20);

}  // namespace

absl::Status CallTimer::Check() {
  const double seconds = clock_.Seconds();
  if (timeout_seconds_ > 0 && seconds > timeout_seconds_) {
    return Failure("gave up waiting for ", what_, " after ", timeout_seconds_,
                   " seconds (--actor_timeout_secs)");
  }
  if (seconds > kMentionSeconds && !std::exchange(mentioned_, true)) {
    LOG(INFO) << "still waiting for " << what_ << " after " << kMentionSeconds
              << " seconds; --actor_timeout_secs is the limit";
  }
  return absl::OkStatus();
}

void ClosingNotice::Repeat() {
  if (Now() < due_) return;
  SendEvent({Event::Kind::kClosing});
  LOG(INFO) << "waiting for environments to close";
  due_ = Now() + kClosingNoticeSeconds;
}

Watchdog::Watchdog(double timeout_seconds)
    : timeout_seconds_(timeout_seconds),
      thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

void Watchdog::Watch(const std::stop_token& stop) {
  for (ClosingNotice notice; !stop.stop_requested(); std::this_thread::sleep_for(kLookInterval)) {
    const uint64_t mark = marks_;
    if (call_ != Call::kClose) notice = {};
    if (mark % 2 == 1) AwaitCall(mark, notice);
  }
}

void Watchdog::AwaitCall(uint64_t mark, ClosingNotice& notice) {
  const Call call = call_;
  const bool closing = call == Call::kClose;
  constexpr std::array kVerbs = {"be made", "reset", "step", "close"};
  CallTimer timer(absl::StrCat("the plug-in to ", kVerbs[static_cast<int>(call)]),
                  timeout_seconds_);
  for (WaitClock stopping; marks_ == mark; std::this_thread::sleep_for(kLookInterval)) {
    if (closing) notice.Repeat();
    if (!closing && StopSignal() == 0) stopping.Reset();
    const bool overdue = stopping.Seconds() > (closing ? kClosingSeconds : kStoppingSeconds);
    if (overdue && StopSignal() != 0) std::_Exit(128 + StopSignal());
    const absl::Status status =
        overdue ? Failure("the plug-in did not close in ", kClosingSeconds, " seconds")
                : timer.Check();
    if (status.ok()) continue;
    LOG(ERROR) << status.message();
    std::_Exit(1);
  }
}

}  // namespace springbok
