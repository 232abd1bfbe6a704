#include "actors/rollout.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "actors/sampler.h"

namespace springbok {
namespace {

constexpr int kMaxLosses = 6;
constexpr double kFirstPauseSeconds = 0.1;

}  // namespace

Rollout::Rollout(std::vector<Player> players, int steps, int state_size, Heartbeat heartbeat)
    : players_(std::move(players)),
      heartbeat_(std::move(heartbeat)),
      batch_(players_[0].environment->spec(),
             {steps, static_cast<int>(players_.size()), state_size}),
      state_(players_.size() * state_size),
      logits_(players_.size() * batch_.spec().policy_width()),
      health_(players_.size()),
      slot_(batch_.spec().observations.size()) {
  for (int i = 0; const Player& player : players_) {
    batch_.view().tasks[i] = player.task;
    games_.push_back({i++, player.task, player.seed});
  }
}

absl::Status Rollout::Run(Policy& policy) {
  for (Player& player : players_)
    player.environment->SetHeartbeat([this] { return BeatForGame(); });
  const absl::Status played = Play(policy);
  counts_ = {};
  for (Player& player : players_) counts_ += player.environment->TakeCounts();
  return interruption_.ok() ? played : interruption_;
}

absl::Status Rollout::Replace(int column, const std::function<absl::Status(Player&)>& change) {
  SB_RETURN_IF_ERROR(heartbeat_());
  Player& player = players_[column];
  SB_RETURN_IF_ERROR(change(player));
  batch_.view().tasks[column] = player.task;
  games_[column] = {column, player.task, player.seed};
  health_[column] = {};
  std::ranges::fill(RunningState(column), 0.0F);
  return absl::OkStatus();
}

int64_t Rollout::LongestGame() const { return std::ranges::max(games_, {}, &Episode::steps).steps; }

// A game would take the heartbeat's own errors for its own.
absl::Status Rollout::BeatForGame() {
  if (interruption_.ok()) interruption_ = heartbeat_();
  return interruption_.ok() ? interruption_ : absl::CancelledError(interruption_.message());
}

absl::Status Rollout::Play(Policy& policy) {
  const BatchShape& shape = batch_.shape();
  episodes_.clear();
  batch_.finals().clear();
  for (int column = 0; column < shape.columns; ++column) SB_RETURN_IF_ERROR(BeginColumn(column));
  for (int t = 0; t < shape.steps; ++t) {
    SB_RETURN_IF_ERROR(policy.Evaluate(batch_, t, state_, logits_));
    for (int column = 0; column < shape.columns; ++column) SB_RETURN_IF_ERROR(Choose(t, column));
    for (int column = 0; column < shape.columns; ++column) {
      SB_RETURN_IF_ERROR(StepColumn(t, column));
    }
  }
  for (Health& health : health_) health.losses = health.broken ? health.losses : 0;
  return absl::OkStatus();
}

absl::Status Rollout::BeginColumn(int column) {
  health_[column].broken = false;
  if (std::exchange(health_[column].started, true)) {
    batch_.CopyStep(batch_, batch_.shape().steps, column, column);
    std::ranges::copy(RunningState(column), batch_.State(column).begin());
  } else {
    SB_RETURN_IF_ERROR(Reset(0, column));
    batch_.BeginEpisode(column);
  }
  return absl::OkStatus();
}

absl::Status Rollout::Choose(int t, int column) {
  const BatchView& view = batch_.view();
  const size_t width = logits_.size() / players_.size();
  Player& player = players_[column];
  SB_ASSIGN_OR_RETURN(
      view.log_probs[view.row(t, column)],
      SampleAction(batch_.spec(), std::span(logits_).subspan(column * width, width), player.random,
                   batch_.Choices(t + 1, column), batch_.Values(t + 1, column)));
  player.environment->Foretell(ActionAt(t, column));
  return absl::OkStatus();
}

absl::Status Rollout::StepColumn(int t, int column) {
  SB_RETURN_IF_ERROR(heartbeat_());
  absl::StatusOr<StepResult> stepped =
      players_[column].environment->Step(ActionAt(t, column), Slot(t + 1, column));
  if (absl::IsUnavailable(stepped.status())) {
    SB_RETURN_IF_ERROR(CountLoss(column, stepped.status()));
    health_[column].broken = true;
    games_[column] = {column, games_[column].task, games_[column].seed, 0, /*steps=*/-1};
    stepped = StepResult{0, Outcome::kTerminated, /*game_continues=*/true};
  }
  SB_ASSIGN_OR_RETURN(const StepResult result, stepped);
  const BatchView& view = batch_.view();
  const int64_t next = view.row(t + 1, column);
  view.rewards[next] = result.reward;
  view.outcomes[next] = result.outcome;
  games_[column].score += result.reward;
  ++games_[column].steps;
  batch_.LinkStacks(t + 1, column);
  return result.outcome == Outcome::kRunning ? absl::OkStatus() : EndEpisode(t, column, result);
}

// The next episode's first observation takes the place of this one's last.
absl::Status Rollout::EndEpisode(int t, int column, const StepResult& result) {
  if (result.outcome == Outcome::kTruncated) {
    FinalObservation& last = batch_.finals().emplace_back(FinalObservation{t, column});
    for (int i = 0; i < std::ssize(slot_); ++i) {
      const std::span<const std::byte> frame = batch_.Frame(i, t + 1, column);
      last.frames.emplace_back(frame.begin(), frame.end());
    }
  }
  if (!result.game_continues) {
    Episode& game = games_[column];
    episodes_.push_back(std::exchange(game, {column, game.task, game.seed}));
  }
  std::ranges::fill(RunningState(column), 0.0F);
  return Reset(t + 1, column);
}

absl::Status Rollout::Reset(int t, int column) {
  while (true) {
    SB_RETURN_IF_ERROR(heartbeat_());
    absl::Status status = players_[column].environment->Reset(Slot(t, column));
    if (!absl::IsUnavailable(status)) return status;
    SB_RETURN_IF_ERROR(CountLoss(column, status));
  }
}

absl::Status Rollout::CountLoss(int column, const absl::Status& cause) {
  const int losses = ++health_[column].losses;
  if (losses >= kMaxLosses) {
    return Failure("a game was lost ", losses, " times in a row: ", cause.message());
  }
  LOG(WARNING) << cause.message() << "; starting a new game";
  return Pause(kFirstPauseSeconds * ((1 << (losses - 1)) - 1));
}

ActionView Rollout::ActionAt(int t, int column) const {
  return {batch_.Choices(t + 1, column), batch_.Values(t + 1, column)};
}

ObservationView Rollout::Slot(int t, int column) {
  for (int i = 0; i < std::ssize(slot_); ++i) slot_[i] = batch_.Frame(i, t, column).data();
  return slot_;
}

std::span<float> Rollout::RunningState(int column) {
  const size_t size = batch_.shape().state_size;
  return std::span(state_).subspan(column * size, size);
}

}  // namespace springbok
