#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "actors/rollout_base.h"
#include "actors/unroll_packer.h"
#include "common/batch.h"
#include "model/policy.h"

namespace springbok {

// Fills a batch with T steps of all the players' games, with one pass of the policy a step. Games
// that are stepped in halves get a pass for each half, while the other half steps.
class Rollout final : public RolloutBase {
 public:
  Rollout(Players players, int steps, int state_size, const Sampling& sampling = {},
          bool keeps_logits = false);

  absl::Status Run(Policy& policy) override;
  absl::Status Replace(int column, std::span<const LevelFactory> factories, int level_id,
                       LeftOutLevels& left_out) override;
  std::span<const int32_t> levels() const override {
    return {batch_.view().levels, columns_.size()};
  }
  const Batch& batch() const override { return packer_ ? packer_->batch() : batch_; }
  std::vector<Columns> Unrolls() const override;
  int64_t LongestGame() const override;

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
};

}  // namespace springbok
