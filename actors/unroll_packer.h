#pragma once

#include <span>
#include <vector>

#include "envs/vector_environment.h"

namespace springbok {

// Makes unrolls of steps that do not come evenly: from games that spend a step on each restart
// (GameState::kRestarted), or from seats that take turns. Each lane gathers one unroll after
// another, and a block holds the first to be complete, whichever lanes they are from. The
// observations must not be stacked.
class UnrollPacker {
 public:
  // `shape` is a block's. There is a lane for each of its columns.
  UnrollPacker(const Spec& spec, BatchShape shape);

  // Forgets the lane's unroll so far. BeginEpisode must come next.
  void Discard(int lane) { cursors_[lane] = {}; }
  // Observation t of that column begins the lane's next episode.
  void BeginEpisode(const Batch& played, int t, int column, int lane);
  // Takes step t of that column, and the observation that it led to.
  void Append(const Batch& played, int t, int column, int lane);
  // Must follow each Append. `recurrent` is fed into the lane's latest observation.
  void CompleteIfFull(int lane, std::span<const float> recurrent);

  // All of those for step t of these columns, each of which has its own lane. `states` and
  // `recurrent` cover all columns.
  void Add(const Batch& played, int t, Columns columns, std::span<const GameState> states,
           std::span<const float> recurrent);

  // Each lane may complete one more unroll before NextBlock.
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

  Batch open_;  // Each lane's unroll so far.
  std::vector<Cursor> cursors_;
  Batch blocks_;      // Two blocks side by side, which are filled in turn.
  int first_ = 0;     // Of the older one.
  int complete_ = 0;  // Unrolls in both.
};

}  // namespace springbok
