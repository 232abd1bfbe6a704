#include "envs/wrappers.h"

#include "envs/patience.h"

namespace springbok {
namespace {

constexpr int64_t kEndlessSteps = 100'000;

// At the limit a game is truncated, or fails with `error` if that is one.
class Limited final : public Wrapper {
 public:
  Limited(std::unique_ptr<Environment> game, int64_t limit, absl::Status error)
      : Wrapper(std::move(game)), limit_(limit), error_(std::move(error)) {}

 private:
  absl::Status Begin(ObservationView out) override {
    if (!std::exchange(game_continues_, false)) steps_ = 0;
    return inner()->Reset(out);
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    SB_ASSIGN_OR_RETURN(StepResult result, inner()->Step(action, out));
    game_continues_ = result.game_continues;
    if (++steps_ < limit_ || result.outcome != Outcome::kRunning) return result;
    SB_RETURN_IF_ERROR(error_);
    result.outcome = Outcome::kTruncated;
    return result;
  }

  int64_t limit_;
  absl::Status error_;
  int64_t steps_ = 0;
  bool game_continues_ = false;
};

class Watched final : public Wrapper {
 public:
  Watched(std::unique_ptr<Environment> game, std::shared_ptr<Watchdog> watchdog)
      : Wrapper(std::move(game)), watchdog_(std::move(watchdog)) {}
  ~Watched() override {
    watchdog_->Guard(Watchdog::Task::kClose, [&] {
      inner().reset();
      return true;
    });
  }

 private:
  absl::Status Begin(ObservationView out) override {
    return watchdog_->Guard(Watchdog::Task::kReset, [&] { return inner()->Reset(out); });
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    return watchdog_->Guard(Watchdog::Task::kStep, [&] { return inner()->Step(action, out); });
  }

  std::shared_ptr<Watchdog> watchdog_;
};

}  // namespace

std::unique_ptr<Environment> WithStepLimit(std::unique_ptr<Environment> inner, int64_t steps) {
  return std::make_unique<Limited>(std::move(inner), steps, absl::OkStatus());
}

std::unique_ptr<Environment> WithEndCheck(std::unique_ptr<Environment> inner, std::string level) {
  if (inner->HasTimeLimit()) return inner;
  absl::StrAppend(&level, ": a game has not ended after ", kEndlessSteps,
                  " steps; say with --max_episode_steps where to cut the games off and score them");
  return std::make_unique<Limited>(std::move(inner), kEndlessSteps, BadInput(level));
}

absl::StatusOr<std::unique_ptr<Environment>> MakeWatched(
    const std::function<absl::StatusOr<std::unique_ptr<Environment>>()>& make,
    double timeout_seconds) {
  thread_local std::weak_ptr<Watchdog> current;
  std::shared_ptr<Watchdog> watchdog = current.lock();
  if (watchdog == nullptr) current = watchdog = std::make_shared<Watchdog>(timeout_seconds);
  SB_ASSIGN_OR_RETURN(std::unique_ptr<Environment> made,
                      watchdog->Guard(Watchdog::Task::kMake, make));
  return std::make_unique<Watched>(std::move(made), std::move(watchdog));
}

}  // namespace springbok
