// Environments around other environments.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "envs/environment.h"

namespace springbok {

// Passes every call on.
class Wrapper : public Environment {
 public:
  void Foretell(ActionView action) override { inner_->Foretell(action); }
  absl::StatusOr<Picture> Show() override { return inner_->Show(); }
  void SetHeartbeat(const Heartbeat& heartbeat) override { inner_->SetHeartbeat(heartbeat); }
  CommandCounts TakeCounts() override { return inner_->TakeCounts(); }
  std::vector<std::string> Notes() const override { return inner_->Notes(); }
  bool HasTimeLimit() const override { return inner_->HasTimeLimit(); }

 protected:
  explicit Wrapper(std::unique_ptr<Environment> inner)
      : Environment(inner->spec()), inner_(std::move(inner)) {}

  std::unique_ptr<Environment>& inner() { return inner_; }

 private:
  std::unique_ptr<Environment> inner_;
};

// Truncates each game at this many steps.
std::unique_ptr<Environment> WithStepLimit(std::unique_ptr<Environment> inner, int64_t steps);

// For a test: a game that seems to have no end is bad input.
std::unique_ptr<Environment> WithEndCheck(std::unique_ptr<Environment> inner, std::string level);

// What `make` gives, with a Watchdog over its making, its play and its end.
absl::StatusOr<std::unique_ptr<Environment>> MakeWatched(
    const std::function<absl::StatusOr<std::unique_ptr<Environment>>()>& make,
    double timeout_seconds);

}  // namespace springbok
