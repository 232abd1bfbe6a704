#include "actors/unroll_packer.h"

#include <algorithm>
#include <utility>

#include "absl/log/check.h"

namespace springbok {
namespace {

BatchShape TwiceAsWide(BatchShape shape) {
  shape.columns *= 2;
  return shape;
}

}  // namespace

UnrollPacker::UnrollPacker(const Batch& played)
    : open_(played.spec(), played.shape()),
      cursors_(played.shape().columns),
      blocks_(played.spec(), TwiceAsWide(played.shape())) {
  CHECK(!played.has_stacks());
}

void UnrollPacker::Begin(const Batch& played, int column) {
  cursors_[column] = {};
  open_.CopyStep(played, 0, column, column);
  open_.BeginEpisode(column);
}

void UnrollPacker::Add(const Batch& played, int t, Columns columns,
                       std::span<const GameState> states, std::span<const float> recurrent) {
  const size_t state_size = open_.shape().state_size;
  for (int column = columns.first; column < columns.end(); ++column) {
    const int& steps = cursors_[column].steps;
    if (states[column] == GameState::kRestarted) {
      // The episode before has left its last observation where this first one belongs.
      open_.CopyFrames(played, t + 1, column, steps, column);
    } else {
      Append(played, t, column);
    }
    if (steps == open_.shape().steps && states[column] != GameState::kOver)
      Complete(column, recurrent.subspan(column * state_size, state_size));
  }
}

void UnrollPacker::NextBlock() {
  std::erase_if(blocks_.finals(), [&](const FinalObservation& last) {
    return last.column >= first_ && last.column < block().end();
  });
  first_ = width() - first_;
  complete_ -= width();
}

void UnrollPacker::Append(const Batch& played, int t, int column) {
  Cursor& cursor = cursors_[column];
  CHECK_LT(cursor.steps, open_.shape().steps);
  open_.CopyTransition(played, t, column, cursor.steps, column);
  if (played.view().outcomes[played.view().row(t + 1, column)] == Outcome::kTruncated) {
    cursor.finals.push_back(
        *std::ranges::lower_bound(played.finals(), std::pair(t, column), {}, PlaceOfFinal));
    cursor.finals.back().step = cursor.steps;
  }
  ++cursor.steps;
}

void UnrollPacker::Complete(int column, std::span<const float> recurrent) {
  const int to = (first_ + complete_++) % blocks_.shape().columns;
  blocks_.CopyColumn(open_, column, to);
  for (FinalObservation& last : std::exchange(cursors_[column], {}).finals) {
    last.column = to;
    blocks_.finals().push_back(std::move(last));
  }
  open_.CopyStep(open_, open_.shape().steps, column, column);
  std::ranges::copy(recurrent, open_.State(column).begin());
}

}  // namespace springbok
