#pragma once

#include <deque>
#include <map>
#include <vector>

#include "actors/rollout_base.h"
#include "actors/seat_acting.h"
#include "actors/unroll_packer.h"

namespace springbok {

// Plays games with seats. To a seat, a step lasts from one of its actions until its next turn, and
// brings all the rewards in between. The policy's seats make unrolls of such steps, so the learner
// sees games of one player. In each game it has all the seats, or one against an opponent.
class SeatRollout final : public RolloutBase {
 public:
  SeatRollout(Players players, const RolloutOptions& options, const Opponents& opponents);

  absl::Status Run(Policy& policy) override;
  absl::Status Replace(int column, std::span<const LevelFactory> factories, int level_id,
                       LeftOutLevels& left_out) override;
  std::span<const int32_t> levels() const override { return {now_.view().levels, games_.size()}; }
  const Batch& batch() const override { return packer_.batch(); }
  std::vector<Columns> Unrolls() const override { return {packer_.block()}; }
  int64_t LongestGame() const override;

 private:
  static constexpr int kNoLane = -1;

  struct Seat {
    bool playing = false;  // Its episode has begun, and has not ended.
    int lane = kNoLane;    // Of the packer, while the policy is playing here.
    int64_t actions = 0;   // These two are of the game in progress.
    double score = 0;
  };
  struct Game {
    Random random;
    int64_t begun = 0;
    int64_t steps = 0;
    std::shared_ptr<Contender> opponent;  // Null if the policy has every seat.
    Contest contest;
    Exploration exploration;  // The opponent's.
  };

  Columns SeatsOf(int game) const { return {game * players_.seats, players_.seats}; }
  bool IsOwn(int column) const;
  absl::Status Step(Policy& policy);
  absl::Status Act(Policy& policy);
  // Begins those that are over, and gives the episodes that they `ended` their info.
  absl::Status BeginGames(std::span<Episode> ended);
  void ChooseOpponent(int game);
  // Takes in the turns of one game, and returns whether it goes on.
  absl::StatusOr<bool> TakeTurns(int game);
  void BeginEpisode(int column);
  void EndStep(int column, Outcome outcome);
  void AbandonGame(int game);
  Episode Score(int game) const;

  Players players_;
  RolloutOptions options_;
  const Opponents& opponents_;
  // Row 1 has each seat's latest action, its rewards since, and its latest observation.
  Batch now_;
  SeatActing acting_;
  UnrollPacker packer_;
  // A lane that is given back waits its turn, so that none keeps half an unroll for long.
  std::deque<int> free_lanes_;
  int used_lanes_ = 0;
  std::vector<Game> games_;
  std::vector<int> over_;  // The games that are to begin.
  // By column.
  std::vector<Seat> seats_;
  std::vector<SeatMemory> memories_;
  std::vector<Turn> turns_;
};

}  // namespace springbok
