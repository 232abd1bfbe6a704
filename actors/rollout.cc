#include "actors/rollout.h"

#include <algorithm>
#include <utility>

namespace springbok {

Rollout::Rollout(Players players, int steps, int state_size, const Sampling& sampling,
                 bool keeps_logits)
    : players_(std::move(players)),
      sampler_(players_.spec, sampling),
      batch_(players_.spec, {.steps = steps,
                             .columns = static_cast<int>(players_.columns.size()),
                             .state_size = state_size,
                             .has_logits = keeps_logits}),
      state_(players_.columns.size() * state_size),
      logits_(players_.columns.size() * players_.spec.policy_width()),
      game_states_(players_.columns.size()),
      columns_(players_.columns.size()) {
  if (players_.restarts_take_a_step) packer_.emplace(batch_.spec(), batch_.shape());
  for (int column = 0; column < std::ssize(columns_); ++column) {
    streams_.emplace_back(MixSeed({players_.columns[column].seed}));
    ClearColumn(column);
  }
}

absl::Status Rollout::Run(Policy& policy) {
  episodes_.clear();
  if (packer_ && packer_->has_block()) packer_->NextBlock();
  HalfStepping* halves = players_.environment->halves();
  do {
    SB_RETURN_IF_ERROR(BeginUnroll());
    SB_RETURN_IF_ERROR(halves ? PlayInHalves(policy, *halves) : PlayTogether(policy));
  } while (packer_ && !packer_->has_block());
  counts_ = players_.environment->TakeCounts();
  return absl::OkStatus();
}

absl::Status Rollout::Replace(int column, std::span<const LevelFactory> factories, int level_id,
                              LeftOutLevels& left_out) {
  SB_RETURN_IF_ERROR(ChangeLevel(players_, column, factories, level_id, left_out));
  ClearColumn(column);
  return absl::OkStatus();
}

std::vector<Columns> Rollout::Unrolls() const {
  if (packer_) return {packer_->block()};
  std::vector<Columns> whole;
  for (int column = 0; column < std::ssize(columns_); ++column) {
    if (columns_[column].broken) continue;
    if (whole.empty() || whole.back().end() != column) whole.push_back({column, 0});
    ++whole.back().count;
  }
  return whole;
}

int64_t Rollout::LongestGame() const {
  int64_t longest = 0;
  for (const Column& column : columns_) longest = std::max(longest, column.game.steps);
  return longest;
}

void Rollout::ClearColumn(int column) {
  columns_[column] = {NewGame(column)};
  batch_.view().levels[column] = players_.columns[column].level_id;
  std::ranges::fill(RunningState({column, 1}), 0.0F);
}

// Observation 0 is the last of the unroll before, or a new game's first.
absl::Status Rollout::BeginUnroll() {
  batch_.finals().clear();
  for (int column = 0; column < std::ssize(columns_); ++column) {
    columns_[column].broken = false;
    if (std::exchange(columns_[column].started, true)) {
      batch_.CopyStep(batch_, played_steps_, column, column);
    } else {
      SB_RETURN_IF_ERROR(players_.environment->Reset(batch_, 0, column));
      batch_.BeginEpisode(column);
      if (packer_) {
        packer_->Discard(column);
        packer_->BeginEpisode(batch_, 0, column, column);
      }
    }
  }
  std::ranges::copy(state_, batch_.view().state);
  return absl::OkStatus();
}

absl::Status Rollout::PlayTogether(Policy& policy) {
  const Columns all = batch_.all_columns();
  for (int t = 0;; ++t) {
    SB_RETURN_IF_ERROR(Act(policy, t, all));
    SB_RETURN_IF_ERROR(players_.environment->Step(batch_, t, game_states_));
    FinishStep(t, all);
    if (IsLastStep(t)) return absl::OkStatus();
  }
}

absl::Status Rollout::PlayInHalves(Policy& policy, HalfStepping& halves) {
  const auto start = [&](int t, Columns half) {
    SB_RETURN_IF_ERROR(Act(policy, t, half));
    return halves.StartStep(batch_, t, half);
  };
  const auto finish = [&](int t, Columns half) {
    SB_RETURN_IF_ERROR(halves.FinishStep(batch_, t, half, game_states_));
    FinishStep(t, half);
    return absl::OkStatus();
  };
  const auto [first, second] = HalvesOf(batch_.shape().columns);
  SB_RETURN_IF_ERROR(start(0, first));
  for (int t = 0;; ++t) {
    SB_RETURN_IF_ERROR(start(t, second));
    SB_RETURN_IF_ERROR(finish(t, first));
    if (IsLastStep(t)) return finish(t, second);
    SB_RETURN_IF_ERROR(start(t + 1, first));
    SB_RETURN_IF_ERROR(finish(t, second));
  }
}

bool Rollout::IsLastStep(int t) const {
  return t + 1 == batch_.shape().steps || (packer_ && packer_->has_block());
}

absl::Status Rollout::Act(Policy& policy, int t, Columns columns) {
  const std::span<float> logits =
      std::span(logits_).first(logits_.size() / columns_.size() * columns.count);
  SB_RETURN_IF_ERROR(policy.Evaluate(batch_, t, columns, RunningState(columns), logits));
  if (const int width = batch_.logits_width(); width > 0)
    std::ranges::copy(logits, batch_.view().logits + batch_.view().row(t, columns.first) * width);
  return sampler_.Draw(
      logits, std::span(streams_).subspan(columns.first, columns.count),
      {batch_.Choices(t + 1, columns.first).data(), batch_.Values(t + 1, columns.first).data(),
       batch_.view().log_probs + batch_.view().row(t, columns.first)});
}

// Readies the policy's next input, and keeps the games' scores.
void Rollout::FinishStep(int t, Columns columns) {
  played_steps_ = t + 1;
  const BatchView& view = batch_.view();
  const float* rewards = view.rewards + view.row(t + 1, 0);
  const Outcome* outcomes = view.outcomes + view.row(t + 1, 0);
  batch_.LinkStacks(t + 1, columns);
  for (int column = columns.first; column < columns.end(); ++column) {
    Episode& game = columns_[column].game;
    game.score += rewards[column];
    ++game.steps;
    if (outcomes[column] == Outcome::kRunning) continue;
    std::ranges::fill(RunningState({column, 1}), 0.0F);
    const GameState state = game_states_[column];
    if (state == GameState::kOver)
      episodes_.emplace_back(game).info = players_.environment->TakeInfo(column);
    if (state == GameState::kLost) columns_[column].broken = true;
    if (state != GameState::kPlaying) game = NewGame(column);
  }
  if (packer_) packer_->Add(batch_, t, columns, game_states_, state_);
}

Episode Rollout::NewGame(int column) const {
  return {column, players_.columns[column].level_id, players_.columns[column].seed};
}

std::span<float> Rollout::RunningState(Columns columns) {
  const size_t size = batch_.shape().state_size;
  return std::span(state_).subspan(columns.first * size, columns.count * size);
}

}  // namespace springbok
