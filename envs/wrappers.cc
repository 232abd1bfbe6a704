#include "envs/wrappers.h"

#include <string>
#include <vector>

#include "envs/timeouts.h"

namespace springbok {
namespace {

// Counts each game's steps, and calls AtLimit after a step that reaches the limit within an
// episode.
class StepCounter : public VectorWrapper {
 public:
  absl::Status Reset(Batch& batch, int t, int column) final {
    steps_.resize(batch.shape().columns);
    steps_[column] = 0;
    return VectorWrapper::Reset(batch, t, column);
  }

  absl::Status Step(Batch& batch, int t, std::span<GameState> states) final {
    SB_RETURN_IF_ERROR(VectorWrapper::Step(batch, t, states));
    const BatchView& view = batch.view();
    for (int column = 0; column < view.columns; ++column) {
      steps_[column] = states[column] == GameState::kPlaying ? steps_[column] + 1 : 0;
      if (steps_[column] >= limit_ && view.outcomes[view.row(t + 1, column)] == Outcome::kRunning)
        SB_RETURN_IF_ERROR(AtLimit(batch, t, column, states[column]));
    }
    return absl::OkStatus();
  }

 protected:
  StepCounter(std::unique_ptr<VectorEnvironment> inner, int64_t limit)
      : VectorWrapper(std::move(inner)), limit_(limit) {}

 private:
  virtual absl::Status AtLimit(Batch& batch, int t, int column, GameState& state) = 0;

  int64_t limit_;
  std::vector<int64_t> steps_;
};

class StepLimit final : public StepCounter {
 public:
  StepLimit(std::unique_ptr<VectorEnvironment> inner, int64_t limit)
      : StepCounter(std::move(inner), limit) {}

 private:
  absl::Status AtLimit(Batch& batch, int t, int column, GameState& state) override {
    batch.view().outcomes[batch.view().row(t + 1, column)] = Outcome::kTruncated;
    state = GameState::kOver;
    KeepFinalObservation(batch, t, column);
    return Reset(batch, t + 1, column);
  }
};

class EndCheck final : public StepCounter {
 public:
  explicit EndCheck(std::unique_ptr<VectorEnvironment> inner)
      : StepCounter(std::move(inner), kEndlessSteps) {}

  absl::StatusOr<GameInfo> Load(int column, const GameSetup& game) override {
    SB_ASSIGN_OR_RETURN(GameInfo info, VectorWrapper::Load(column, game));
    if (column == std::ssize(games_)) games_.emplace_back();
    games_[column] = {game.level, info.has_time_limit};
    return info;
  }

 private:
  struct Checked {
    std::string level;
    bool has_time_limit = false;
  };

  absl::Status AtLimit(Batch& /*batch*/, int /*t*/, int column, GameState& /*state*/) override {
    return games_[column].has_time_limit ? absl::OkStatus() : HasNoEnd(games_[column].level);
  }

  std::vector<Checked> games_;
};

class Watched final : public Environment {
 public:
  Watched(std::unique_ptr<Environment> inner, std::shared_ptr<Watchdog> watchdog)
      : Environment(inner->spec()), inner_(std::move(inner)), watchdog_(std::move(watchdog)) {}
  ~Watched() override {
    watchdog_->Guard(Watchdog::Call::kClose, [&] {
      inner_.reset();
      return true;
    });
  }

  absl::StatusOr<Picture> Show() override { return inner_->Show(); }
  void SetHeartbeat(const Heartbeat& heartbeat) override { inner_->SetHeartbeat(heartbeat); }
  CommandCounts TakeCounts() override { return inner_->TakeCounts(); }
  std::vector<std::string> Notes() const override { return inner_->Notes(); }
  bool HasTimeLimit() const override { return inner_->HasTimeLimit(); }

 private:
  absl::Status Begin(ObservationView out) override {
    return watchdog_->Guard(Watchdog::Call::kReset, [&] { return inner_->Reset(out); });
  }

  absl::StatusOr<StepResult> Advance(ActionView action, ObservationView out) override {
    return watchdog_->Guard(Watchdog::Call::kStep, [&] { return inner_->Step(action, out); });
  }

  std::unique_ptr<Environment> inner_;
  std::shared_ptr<Watchdog> watchdog_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> WithStepLimit(std::unique_ptr<VectorEnvironment> inner,
                                                 int64_t steps) {
  return std::make_unique<StepLimit>(std::move(inner), steps);
}

absl::Status HasNoEnd(const std::string& level) {
  return BadInput(level, ": a game has not ended after ", kEndlessSteps,
                  " steps; say with --max_episode_steps where to cut the games off and score them");
}

std::unique_ptr<VectorEnvironment> WithEndCheck(std::unique_ptr<VectorEnvironment> inner) {
  return std::make_unique<EndCheck>(std::move(inner));
}

GameFactory WithWatchdog(GameFactory make, double timeout_seconds) {
  return [make = std::move(make), watchdog = std::make_shared<Watchdog>(timeout_seconds)](
             const GameSetup& game) -> absl::StatusOr<std::unique_ptr<Environment>> {
    SB_ASSIGN_OR_RETURN(std::unique_ptr<Environment> made,
                        watchdog->Guard(Watchdog::Call::kMake, [&] { return make(game); }));
    return std::make_unique<Watched>(std::move(made), watchdog);
  };
}

}  // namespace springbok
