// What an actor or a test needs of a rollout, whether or not its games have seats.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "actors/opponents.h"
#include "actors/players.h"

namespace springbok {

// A whole game, over all its lives.
struct Episode {
  int player = 0;
  int level_id = 0;
  uint64_t seed = 0;
  double score = 0;  // Unclipped. The mean over the policy's seats, if it had several.
  int64_t steps = 0;
  Info info;
  std::optional<Contest> contest;  // If an opponent had the other seats.
};

class RolloutBase {
 public:
  virtual ~RolloutBase() = default;

  // Plays an unroll for each game, or for each of their seats, going on from the last call. After
  // any error the rollout is of no more use.
  virtual absl::Status Run(Policy& policy) = 0;

  // Between two Runs, gives a column a new game, as ChangeLevel does. Its game so far is forgotten.
  virtual absl::Status Replace(int column, std::span<const LevelFactory> factories, int level_id,
                               LeftOutLevels& left_out) = 0;
  // The level id of each game.
  virtual std::span<const int32_t> levels() const = 0;

  // Of the last Run: the batch with its unrolls, and which columns those are. An unroll whose game
  // was lost on the way is not among them.
  virtual const Batch& batch() const = 0;
  virtual std::vector<Columns> Unrolls() const = 0;
  std::span<const Episode> episodes() const { return episodes_; }
  const CommandCounts& counts() const { return counts_; }
  // The steps so far of the longest game in progress.
  virtual int64_t LongestGame() const = 0;

 protected:
  std::vector<Episode> episodes_;
  CommandCounts counts_;
};

struct RolloutOptions {
  int steps = 0;
  int state_size = 0;
  Sampling sampling;
  bool keeps_logits = false;
};

// Games with seats draw from `opponents` as they begin. It must outlive the result.
std::unique_ptr<RolloutBase> MakeRollout(Players players, const RolloutOptions& options,
                                         const Opponents& opponents);

}  // namespace springbok
