#pragma once

#include <span>
#include <vector>

#include "envs/vector_environment.h"

namespace springbok {

// Makes unrolls of real steps from games that spend a step on each restart (GameState::kRestarted).
// Such games fill their unrolls at different rates, so a block holds the first unrolls to be
// complete, whichever games they are from. The observations must not be stacked.
class UnrollPacker {
 public:
  explicit UnrollPacker(const Batch& played);

  // Starts a column afresh from observation 0 of `played`, which begins an episode.
  void Begin(const Batch& played, int column);
  // Takes step t of these columns. `states` and `recurrent`, which is fed into observation t + 1,
  // cover all columns.
  void Add(const Batch& played, int t, Columns columns, std::span<const GameState> states,
           std::span<const float> recurrent);

  // At most T more steps may be added before NextBlock.
  bool has_block() const { return complete_ >= width(); }
  const Batch& batch() const { return blocks_; }
  Columns block() const { return {first_, width()}; }
  // Gives up the block.
  void NextBlock();

 private:
  struct Cursor {
    int steps = 0;
    std::vector<FinalObservation> finals;
  };

  int width() const { return open_.shape().columns; }
  void Append(const Batch& played, int t, int column);
  void Complete(int column, std::span<const float> recurrent);

  Batch open_;  // Each game's unroll so far.
  std::vector<Cursor> cursors_;
  Batch blocks_;      // Two blocks side by side, which are filled in turn.
  int first_ = 0;     // Of the older one.
  int complete_ = 0;  // Unrolls in both.
};

}  // namespace springbok
