#include "envs/vector_adapter.h"

#include "common/clock.h"

namespace springbok {

void VectorAdapter::Expect(std::span<const GameSetup> games) {
  if (making_threads_ > 1 && games.size() > 1) expected_.assign(games.begin(), games.end());
}

VectorAdapter::Made VectorAdapter::Make(const GameSetup& game) {
  if (expected_.empty() || expected_.front() != game) {
    making_.clear();
    expected_.clear();
    return make_(game);
  }
  while (making_.size() < std::min<size_t>(making_threads_, expected_.size()))
    making_.push_back(std::async(std::launch::async, make_, expected_[making_.size()]));
  Made made = making_.front().get();
  making_.pop_front();
  expected_.pop_front();
  return made;
}

absl::StatusOr<GameInfo> VectorAdapter::Load(int column, const GameSetup& game) {
  if (column == std::ssize(columns_)) columns_.emplace_back();
  // The new game may need the old one's memory, or the process that it was attached to.
  columns_[column] = {};
  SB_ASSIGN_OR_RETURN(columns_[column].environment, Make(game));
  Environment& made = environment(column);
  made.SetHeartbeat(heartbeat_.ForGame());
  return GameInfo{made.spec(), made.Notes(), made.HasTimeLimit()};
}

absl::Status VectorAdapter::Reset(Batch& batch, int t, int column) {
  while (true) {
    SB_RETURN_IF_ERROR(heartbeat_.Beat());
    absl::Status status = environment(column).Reset(FramesAt(batch, t, column));
    SB_RETURN_IF_ERROR(heartbeat_.interruption());
    if (!absl::IsUnavailable(status)) return status;
    SB_RETURN_IF_ERROR(WaitAfterLoss(++columns_[column].losses, status));
  }
}

absl::Status VectorAdapter::Step(Batch& batch, int t, std::span<GameState> states) {
  int64_t tick = 0;
  for (int column = 0; column < batch.shape().columns; ++column) {
    if (const int64_t now = ClockTick(); std::exchange(tick, now) != now)
      SB_RETURN_IF_ERROR(heartbeat_.Beat());
    SB_RETURN_IF_ERROR(StepColumn(batch, t, column, states[column]));
  }
  if (t + 1 == batch.shape().steps) EndUnroll();
  return absl::OkStatus();
}

CommandCounts VectorAdapter::TakeCounts() {
  CommandCounts counts;
  for (const Column& column : columns_) counts += column.environment->TakeCounts();
  return counts;
}

absl::Status VectorAdapter::StepColumn(Batch& batch, int t, int column, GameState& state) {
  absl::StatusOr<StepResult> stepped =
      environment(column).Step(ActionAt(batch, t, column), FramesAt(batch, t + 1, column));
  SB_RETURN_IF_ERROR(heartbeat_.interruption());
  const bool lost = absl::IsUnavailable(stepped.status());
  if (lost) {
    SB_RETURN_IF_ERROR(WaitAfterLoss(++columns_[column].losses, stepped.status()));
    columns_[column].broken = true;
    stepped = StepResult{0, Outcome::kTerminated};
  }
  SB_ASSIGN_OR_RETURN(const StepResult result, std::move(stepped));
  const BatchView& view = batch.view();
  view.rewards[view.row(t + 1, column)] = result.reward;
  view.outcomes[view.row(t + 1, column)] = result.outcome;
  state = GameState::kPlaying;
  if (result.outcome == Outcome::kRunning) return absl::OkStatus();
  if (!result.game_continues) state = lost ? GameState::kLost : GameState::kOver;
  if (result.outcome == Outcome::kTruncated) KeepFinalObservation(batch, t, column);
  return Reset(batch, t + 1, column);
}

void VectorAdapter::EndUnroll() {
  for (Column& column : columns_) {
    if (!std::exchange(column.broken, false)) column.losses = 0;
  }
}

ObservationView VectorAdapter::FramesAt(const Batch& batch, int t, int column) {
  frames_.resize(batch.spec().observations.size());
  for (int i = 0; i < std::ssize(frames_); ++i) frames_[i] = batch.Frame(i, t, column).data();
  return frames_;
}

}  // namespace springbok
