#pragma once

#include <mutex>
#include <string>

#include "common/clock.h"

namespace springbok {

// The learner's health and status, for the HTTP server and `springbok status`. Thread-safe.
class Monitor {
 public:
  // The learner counts as hung once it has not ticked for this long.
  explicit Monitor(double patience_seconds) : patience_seconds_(patience_seconds) {}

  void Tick() {
    const std::scoped_lock lock(mutex_);
    ticked_at_ = Now();
  }
  void SetStatus(std::string json) {
    const std::scoped_lock lock(mutex_);
    status_ = std::move(json);
  }

  bool training() const {
    const std::scoped_lock lock(mutex_);
    return ticked_at_ > 0;
  }
  bool hung() const {
    const std::scoped_lock lock(mutex_);
    return ticked_at_ > 0 && Now() - ticked_at_ > patience_seconds_;
  }
  // As in status.json.
  std::string status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

 private:
  const double patience_seconds_;
  mutable std::mutex mutex_;  // Guards all below.
  double ticked_at_ = 0;
  std::string status_ = "{}";
};

}  // namespace springbok
