#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "actors/players.h"
#include "actors/sampler.h"
#include "actors/unroll_packer.h"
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
  Info info;
};

// Fills a batch with T steps of all the players' games, with one pass of the policy a step. Games
// that are stepped in halves get a pass for each half, while the other half steps.
class Rollout {
 public:
  Rollout(Players players, int steps, int state_size, const Sampling& sampling = {},
          bool keeps_logits = false);

  // Plays as many unrolls as there are players, going on from the last call's last observation.
  // After any error the rollout is of no more use.
  absl::Status Run(Policy& policy);

  // Between two Runs, gives a column a new game, as ChangeLevel does. Its game so far is forgotten.
  absl::Status Replace(int column, std::span<const LevelFactory> factories, int level_id,
                       LeftOutLevels& left_out);
  // The level id of each column.
  std::span<const int32_t> levels() const { return {batch_.view().levels, columns_.size()}; }

  // Of the last Run: the batch with its unrolls, and which columns those are. A column whose game
  // was lost on the way is not among them.
  const Batch& batch() const { return packer_ ? packer_->batch() : batch_; }
  std::vector<Columns> Unrolls() const;
  std::span<const Episode> episodes() const { return episodes_; }
  const CommandCounts& counts() const { return counts_; }
  // The steps so far of the longest game in progress.
  int64_t LongestGame() const;

 private:
  struct Column {
    Episode game;  // In progress.
    bool started = false;
    bool broken = false;
  };

  void ClearColumn(int column);
  absl::Status BeginUnroll();
  absl::Status PlayTogether(Policy& policy);
  absl::Status PlayInHalves(Policy& policy, HalfStepping& halves);
  bool IsLastStep(int t) const;
  absl::Status Act(Policy& policy, int t, Columns columns);
  void FinishStep(int t, Columns columns);
  Episode NewGame(int column) const;
  std::span<float> RunningState(Columns columns);

  Players players_;
  Sampler sampler_;
  Batch batch_;
  int played_steps_ = 0;  // Of the batch. Fewer than T only with a packer.
  std::optional<UnrollPacker> packer_;
  std::vector<float> state_;  // Fed into the next step. The batch keeps the first step's.
  std::vector<float> logits_;
  std::vector<Random> streams_;  // That each column's actions are drawn from.
  std::vector<GameState> game_states_;
  std::vector<Column> columns_;
  std::vector<Episode> episodes_;
  CommandCounts counts_;
};

}  // namespace springbok
