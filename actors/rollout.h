#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "actors/players.h"
#include "actors/sampler.h"
#include "common/batch.h"
#include "model/policy.h"

namespace springbok {

// A whole game, over all its lives.
struct Episode {
  int player = 0;
  int level_id = 0;
  uint64_t seed = 0;
  double score = 0;  // Unclipped.
  int64_t steps = 0;
};

// Fills a batch with T steps of all the players' games, with one pass of the policy a step.
class Rollout {
 public:
  Rollout(Players players, int steps, int state_size, const Sampling& sampling = {});

  // Plays the next T steps, going on from the last call's last observation. After any error
  // the rollout is of no more use.
  absl::Status Run(Policy& policy);

  // Between two Runs, gives a column a new game, as ChangeLevel does. Its game so far is forgotten.
  absl::Status Replace(int column, std::span<const LevelFactory> factories, int level_id,
                       LeftOutLevels& left_out);
  // The level id of each column.
  std::span<const int32_t> levels() const { return {batch_.view().levels, columns_.size()}; }

  // Of the last Run: a column for each player, and the games that ended.
  const Batch& batch() const { return batch_; }
  std::span<const Episode> episodes() const { return episodes_; }
  const CommandCounts& counts() const { return counts_; }
  // The steps so far of the longest game in progress.
  int64_t LongestGame() const;
  // Whether that column's game was lost on the way. Its unroll must then not be learnt from.
  bool broken(int column) const { return columns_[column].broken; }

 private:
  struct Column {
    Episode game;  // In progress.
    bool started = false;
    bool broken = false;
  };

  void ClearColumn(int column);
  absl::Status BeginUnroll();
  absl::Status SampleActions(int t);
  void FinishStep(int t);
  Episode NewGame(int column) const;
  std::span<float> RunningState(int column);

  Players players_;
  Sampling sampling_;
  Batch batch_;
  std::vector<float> state_;  // Fed into the next step. The batch keeps the first step's.
  std::vector<float> logits_;
  std::vector<GameState> game_states_;
  std::vector<Column> columns_;
  std::vector<Episode> episodes_;
  CommandCounts counts_;
};

}  // namespace springbok
