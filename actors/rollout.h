#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "actors/players.h"
#include "common/batch.h"
#include "model/policy.h"

namespace springbok {

// A whole game, over all its lives.
struct Episode {
  int player = 0;
  int task = 0;
  uint64_t seed = 0;
  double score = 0;  // Unclipped.
  int64_t steps = 0;
};

// Steps several environments together, with one pass of the policy a step.
class Rollout {
 public:
  Rollout(std::vector<Player> players, int steps, int state_size,
          Heartbeat heartbeat = CheckNotStopped);

  // Plays the next T steps, going on from the last call's last observation. After any error
  // the rollout is of no more use.
  absl::Status Run(Policy& policy);

  // Between two Runs, lets `change` give that column's player another environment. Its game so far
  // is forgotten.
  absl::Status Replace(int column, const std::function<absl::Status(Player&)>& change);
  // The task id of each column.
  std::span<const int32_t> levels() const { return {batch_.view().tasks, players_.size()}; }

  // Of the last Run: a column for each player, and the games that ended.
  const Batch& batch() const { return batch_; }
  std::span<const Episode> episodes() const { return episodes_; }
  const CommandCounts& counts() const { return counts_; }
  // The steps so far of the longest game in progress.
  int64_t LongestGame() const;
  // Whether that column's game was lost on the way. Its unroll then tells of steps that never were.
  bool broken(int column) const { return health_[column].broken; }

 private:
  struct Health {
    bool started = false;
    bool broken = false;
    int losses = 0;  // Since its last whole unroll.
  };

  absl::Status Play(Policy& policy);
  absl::Status BeatForGame();
  absl::Status BeginColumn(int column);
  absl::Status Choose(int t, int column);
  absl::Status StepColumn(int t, int column);
  absl::Status EndEpisode(int t, int column, const StepResult& result);
  absl::Status Reset(int t, int column);
  // Waits longer each time, and fails once that column has lost too many games.
  absl::Status CountLoss(int column, const absl::Status& cause);
  ActionView ActionAt(int t, int column) const;
  ObservationView Slot(int t, int column);
  std::span<float> RunningState(int column);

  std::vector<Player> players_;
  Heartbeat heartbeat_;
  absl::Status interruption_;  // The error of a heartbeat that a game called.
  Batch batch_;
  std::vector<float> state_;  // Fed into the next step. The batch keeps the first step's.
  std::vector<float> logits_;
  std::vector<Health> health_;
  std::vector<std::byte*> slot_;
  std::vector<Episode> games_;  // In progress.
  std::vector<Episode> episodes_;
  CommandCounts counts_;
};

}  // namespace springbok
