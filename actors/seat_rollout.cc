#include "actors/seat_rollout.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "envs/wrappers.h"

namespace springbok {
namespace {

BatchShape SeatShape(const Players& players, const RolloutOptions& options, int steps) {
  return {.steps = steps,
          .columns = static_cast<int>(players.columns.size()) * players.seats,
          .state_size = options.state_size,
          .has_logits = options.keeps_logits};
}

// Games never write this part of a frame.
void WriteSeatNumbers(const Players& players, const Batch& batch) {
  constexpr float kOne = 1;
  for (int column = 0; column < batch.shape().columns; ++column) {
    const std::span<std::byte> numbers =
        batch.Frame(players.seat_tensor, 1, column).last(players.seats * sizeof kOne);
    std::memcpy(&numbers[column % players.seats * sizeof kOne], &kOne, sizeof kOne);
  }
}

}  // namespace

SeatRollout::SeatRollout(Players players, const RolloutOptions& options, const Opponents& opponents)
    : players_(std::move(players)),
      options_(options),
      opponents_(opponents),
      now_(players_.spec, SeatShape(players_, options, 1)),
      acting_(now_),
      packer_(players_.spec, SeatShape(players_, options, options.steps)),
      seats_(now_.shape().columns),
      turns_(seats_.size()) {
  if (players_.seat_tensor >= 0) WriteSeatNumbers(players_, now_);
  for (const Player& player : players_.columns) {
    over_.push_back(static_cast<int>(games_.size()));
    games_.push_back({Random(MixSeed({player.seed}))});
    for (int seat = 0; seat < players_.seats; ++seat)
      memories_.push_back({Random(MixSeed({player.seed, static_cast<uint64_t>(seat)}))});
  }
}

absl::Status SeatRollout::Run(Policy& policy) {
  episodes_.clear();
  if (packer_.has_block()) packer_.NextBlock();
  SB_RETURN_IF_ERROR(BeginGames({}));
  while (!packer_.has_block()) SB_RETURN_IF_ERROR(Step(policy));
  counts_ = players_.environment->TakeCounts();
  return absl::OkStatus();
}

absl::Status SeatRollout::Replace(int /*column*/, std::span<const LevelFactory> /*factories*/,
                                  int /*level_id*/, LeftOutLevels& /*left_out*/) {
  return Failure("a game with seats cannot change its level");
}

int64_t SeatRollout::LongestGame() const {
  return std::ranges::max_element(games_, {}, &Game::steps)->steps;
}

bool SeatRollout::IsOwn(int column) const {
  const Game& game = games_[column / players_.seats];
  return game.opponent == nullptr || column % players_.seats == game.contest.seat;
}

absl::Status SeatRollout::Step(Policy& policy) {
  SB_RETURN_IF_ERROR(Act(policy));
  std::ranges::fill(turns_, Turn());
  SB_RETURN_IF_ERROR(players_.environment->seated()->Play(now_, turns_));
  const size_t scored = episodes_.size();
  for (int game = 0; game < std::ssize(games_); ++game) {
    ++games_[game].steps;
    if (turns_[SeatsOf(game).first].state == SeatState::kLost) {
      AbandonGame(game);
    } else {
      SB_ASSIGN_OR_RETURN(const bool goes_on, TakeTurns(game));
      if (goes_on) continue;
      episodes_.push_back(Score(game));
    }
    over_.push_back(game);
  }
  return BeginGames(std::span(episodes_).subspan(scored));
}

// One pass of each policy that has a seat to act.
absl::Status SeatRollout::Act(Policy& policy) {
  std::vector<int> own;
  std::map<Contender*, std::vector<int>> others;
  for (int column = 0; column < std::ssize(turns_); ++column) {
    if (turns_[column].state != SeatState::kActs) continue;
    (IsOwn(column) ? own : others[games_[column / players_.seats].opponent.get()])
        .push_back(column);
  }
  if (!own.empty())
    SB_RETURN_IF_ERROR(acting_.Act(policy, options_.sampling, now_, own, memories_));
  for (const auto& [other, columns] : others)
    SB_RETURN_IF_ERROR(acting_.Act(*other->policy, other->sampling, now_, columns, memories_));
  for (int column = 0; column < std::ssize(turns_); ++column) {
    if (turns_[column].state != SeatState::kActs) continue;
    now_.view().rewards[now_.view().row(1, column)] = 0;
    ++seats_[column].actions;
  }
  return absl::OkStatus();
}

absl::Status SeatRollout::BeginGames(std::span<Episode> ended) {
  // Chance may end a game before anybody has acted, but not for ever.
  constexpr int kMostEmptyGames = 1000;
  for (int round = 0; !over_.empty(); ++round) {
    if (round == kMostEmptyGames)
      return BadInput("the games of ", players_.level, " end before any seat has acted");
    const std::vector<int> games = std::exchange(over_, {});
    for (const int game : games) {
      ChooseOpponent(game);
      std::fill_n(&seats_[SeatsOf(game).first], players_.seats, Seat());
      std::fill_n(&turns_[SeatsOf(game).first], players_.seats, Turn());
    }
    SB_RETURN_IF_ERROR(players_.environment->seated()->Begin(now_, games, turns_));
    for (Episode& episode : std::exchange(ended, {}))
      episode.info = players_.environment->TakeInfo(episode.player);
    for (const int game : games) {
      SB_ASSIGN_OR_RETURN(const bool goes_on, TakeTurns(game));
      if (!goes_on) over_.push_back(game);
    }
  }
  return absl::OkStatus();
}

// Counted across the games side by side, each seat is the policy's in turn.
void SeatRollout::ChooseOpponent(int game) {
  Game& next = games_[game];
  const int64_t count = players_.columns[game].number + next.begun++ * std::ssize(games_);
  next.steps = 0;
  next.opponent = nullptr;
  next.exploration = {};
  double left = next.random.Uniform();
  for (const auto& [id, opponent] : opponents_) {
    left -= opponent.chance;
    if (left >= 0) continue;
    next.opponent = opponent.contender;
    next.contest = {id, static_cast<int>(count % players_.seats)};
    if (opponent.exploring_share > 0 && next.random.Uniform() < opponent.exploring_share)
      next.exploration = {1 - next.random.Uniform(), next.random.Next()};
    return;
  }
}

absl::StatusOr<bool> SeatRollout::TakeTurns(int game) {
  const Columns columns = SeatsOf(game);
  const SeatRules& rules = players_.seat_rules;
  bool acts = false;
  bool cut = false;
  for (int column = columns.first; column < columns.end(); ++column) {
    const Turn& turn = turns_[column];
    SB_RETURN_IF_ERROR(CheckReward(turn.reward));
    seats_[column].score += turn.reward;
    now_.view().rewards[now_.view().row(1, column)] += turn.reward;
    if (turn.state != SeatState::kActs) continue;
    acts = true;
    cut |= rules.max_steps > 0 && seats_[column].actions >= rules.max_steps;
    if (rules.refuse_endless && seats_[column].actions >= kEndlessSteps)
      return HasNoEnd(players_.level);
  }
  for (int column = columns.first; column < columns.end(); ++column) {
    const SeatState state = turns_[column].state;
    if (!seats_[column].playing) {
      if (state == SeatState::kActs && !cut) BeginEpisode(column);
    } else if (state == SeatState::kTerminated || (state == SeatState::kWaits && !acts)) {
      EndStep(column, Outcome::kTerminated);
    } else if (state == SeatState::kTruncated || cut) {
      // A seat that was waiting has only its last turn's observation to bootstrap from.
      EndStep(column, Outcome::kTruncated);
    } else if (state == SeatState::kActs) {
      EndStep(column, Outcome::kRunning);
    }
  }
  return acts && !cut;
}

void SeatRollout::BeginEpisode(int column) {
  const int64_t row = now_.view().row(1, column);
  now_.view().rewards[row] = 0;
  now_.view().outcomes[row] = Outcome::kTerminated;
  std::ranges::fill(now_.Choices(1, column), kUnused);
  Seat& seat = seats_[column];
  seat.playing = true;
  const Game& game = games_[column / players_.seats];
  memories_[column].exploration = IsOwn(column) ? Exploration() : game.exploration;
  if (!IsOwn(column)) {
    memories_[column].state.assign(game.opponent->state_size, 0);
    return;
  }
  memories_[column].state.assign(options_.state_size, 0);
  if (free_lanes_.empty()) free_lanes_.push_back(used_lanes_++);
  seat.lane = free_lanes_.front();
  free_lanes_.pop_front();
  packer_.BeginEpisode(now_, 1, column, seat.lane);
}

void SeatRollout::EndStep(int column, Outcome outcome) {
  Seat& seat = seats_[column];
  now_.view().outcomes[now_.view().row(1, column)] = outcome;
  seat.playing = outcome == Outcome::kRunning;
  if (seat.lane == kNoLane) return;
  if (outcome == Outcome::kTruncated) KeepFinalObservation(now_, 0, column);
  packer_.Append(now_, 0, column, seat.lane);
  packer_.CompleteIfFull(seat.lane, memories_[column].state);
  now_.finals().clear();
  if (!seat.playing) free_lanes_.push_back(std::exchange(seat.lane, kNoLane));
}

void SeatRollout::AbandonGame(int game) {
  for (const Seat& seat : std::span(seats_).subspan(SeatsOf(game).first, players_.seats)) {
    if (seat.lane == kNoLane) continue;
    packer_.Discard(seat.lane);
    free_lanes_.push_back(seat.lane);
  }
}

Episode SeatRollout::Score(int game) const {
  const Game& ended = games_[game];
  const std::span<const Seat> seats =
      std::span(seats_).subspan(SeatsOf(game).first, players_.seats);
  Episode episode = {game, 0, players_.columns[game].seed, 0, ended.steps};
  if (ended.opponent == nullptr) {
    for (const Seat& seat : seats) episode.score += seat.score;
    episode.score /= players_.seats;
    return episode;
  }
  episode.score = seats[ended.contest.seat].score;
  if (ended.exploration.rate > 0) return episode;
  double lead = 0;
  for (const Seat& seat : seats) lead += episode.score - seat.score;
  episode.contest = {ended.contest.opponent, ended.contest.seat, (lead > 0) - (lead < 0)};
  return episode;
}

}  // namespace springbok
