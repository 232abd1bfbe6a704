#include "actors/rollout.h"

#include <algorithm>
#include <utility>

namespace springbok {

Rollout::Rollout(Players players, int steps, int state_size, const Sampling& sampling)
    : players_(std::move(players)),
      sampling_(sampling),
      batch_(players_.spec, {steps, static_cast<int>(players_.columns.size()), state_size}),
      state_(players_.columns.size() * state_size),
      logits_(players_.columns.size() * players_.spec.policy_width()),
      game_states_(players_.columns.size()),
      columns_(players_.columns.size()) {
  for (int column = 0; column < std::ssize(columns_); ++column) ClearColumn(column);
}

absl::Status Rollout::Run(Policy& policy) {
  SB_RETURN_IF_ERROR(BeginUnroll());
  for (int t = 0; t < batch_.shape().steps; ++t) {
    SB_RETURN_IF_ERROR(policy.Evaluate(batch_, t, state_, logits_));
    SB_RETURN_IF_ERROR(SampleActions(t));
    SB_RETURN_IF_ERROR(players_.environment->Step(batch_, t, game_states_));
    FinishStep(t);
  }
  counts_ = players_.environment->TakeCounts();
  return absl::OkStatus();
}

absl::Status Rollout::Replace(int column, std::span<const LevelFactory> factories, int level_id,
                              LeftOutLevels& left_out) {
  SB_RETURN_IF_ERROR(ChangeLevel(players_, column, factories, level_id, left_out));
  ClearColumn(column);
  return absl::OkStatus();
}

int64_t Rollout::LongestGame() const {
  int64_t longest = 0;
  for (const Column& column : columns_) longest = std::max(longest, column.game.steps);
  return longest;
}

void Rollout::ClearColumn(int column) {
  columns_[column] = {NewGame(column)};
  batch_.view().levels[column] = players_.columns[column].level_id;
  std::ranges::fill(RunningState(column), 0.0F);
}

// Observation 0 is the last of the unroll before, or a new game's first.
absl::Status Rollout::BeginUnroll() {
  episodes_.clear();
  batch_.finals().clear();
  for (int column = 0; column < std::ssize(columns_); ++column) {
    columns_[column].broken = false;
    if (std::exchange(columns_[column].started, true)) {
      batch_.CopyStep(batch_, batch_.shape().steps, column, column);
      std::ranges::copy(RunningState(column), batch_.State(column).begin());
    } else {
      SB_RETURN_IF_ERROR(players_.environment->Reset(batch_, 0, column));
      batch_.BeginEpisode(column);
    }
  }
  return absl::OkStatus();
}

absl::Status Rollout::SampleActions(int t) {
  const BatchView& view = batch_.view();
  const size_t width = logits_.size() / columns_.size();
  for (int column = 0; column < view.columns; ++column) {
    SB_ASSIGN_OR_RETURN(
        view.log_probs[view.row(t, column)],
        SampleAction(batch_.spec(), std::span(logits_).subspan(column * width, width),
                     players_.columns[column].random, batch_.Choices(t + 1, column),
                     batch_.Values(t + 1, column), sampling_));
  }
  return absl::OkStatus();
}

// Readies the policy's next input, and keeps the games' scores.
void Rollout::FinishStep(int t) {
  const BatchView& view = batch_.view();
  for (int column = 0; column < view.columns; ++column) {
    const int64_t row = view.row(t + 1, column);
    batch_.LinkStacks(t + 1, column);
    if (view.outcomes[row] != Outcome::kRunning) std::ranges::fill(RunningState(column), 0.0F);

    Episode& game = columns_[column].game;
    game.score += view.rewards[row];
    ++game.steps;
    const GameState state = game_states_[column];
    if (state == GameState::kOver) episodes_.push_back(game);
    if (state == GameState::kLost) columns_[column].broken = true;
    if (state != GameState::kPlaying) game = NewGame(column);
  }
}

Episode Rollout::NewGame(int column) const {
  return {column, players_.columns[column].level_id, players_.columns[column].seed};
}

std::span<float> Rollout::RunningState(int column) {
  const size_t size = batch_.shape().state_size;
  return std::span(state_).subspan(column * size, size);
}

}  // namespace springbok
