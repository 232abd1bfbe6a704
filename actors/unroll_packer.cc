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

UnrollPacker::UnrollPacker(const Spec& spec, BatchShape shape)
    : open_(spec, shape), cursors_(shape.columns), blocks_(spec, TwiceAsWide(shape)) {
  CHECK(!open_.has_stacks());
}

void UnrollPacker::BeginEpisode(const Batch& played, int t, int column, int lane) {
  // The episode before has left its last observation where this first one belongs.
  open_.CopyFrames(played, t, column, cursors_[lane].steps, lane);
  if (cursors_[lane].steps > 0) return;
  open_.view().levels[lane] = played.view().levels[column];
  open_.BeginEpisode(lane);
}

void UnrollPacker::Add(const Batch& played, int t, Columns columns,
                       std::span<const GameState> states, std::span<const float> recurrent) {
  const size_t state_size = open_.shape().state_size;
  for (int column = columns.first; column < columns.end(); ++column) {
    if (states[column] == GameState::kRestarted) {
      BeginEpisode(played, t + 1, column, column);
    } else {
      Append(played, t, column, column);
    }
    if (states[column] != GameState::kOver)
      CompleteIfFull(column, recurrent.subspan(column * state_size, state_size));
  }
}

void UnrollPacker::NextBlock() {
  std::erase_if(blocks_.finals(), [&](const FinalObservation& last) {
    return last.column >= first_ && last.column < block().end();
  });
  first_ = width() - first_;
  complete_ -= width();
}

void UnrollPacker::Append(const Batch& played, int t, int column, int lane) {
  Cursor& cursor = cursors_[lane];
  CHECK_LT(cursor.steps, open_.shape().steps);
  open_.CopyTransition(played, t, column, cursor.steps, lane);
  if (played.view().outcomes[played.view().row(t + 1, column)] == Outcome::kTruncated) {
    cursor.finals.push_back(
        *std::ranges::lower_bound(played.finals(), std::pair(t, column), {}, PlaceOfFinal));
    cursor.finals.back().step = cursor.steps;
  }
  ++cursor.steps;
}

void UnrollPacker::CompleteIfFull(int lane, std::span<const float> recurrent) {
  if (cursors_[lane].steps < open_.shape().steps) return;
  const int to = (first_ + complete_++) % blocks_.shape().columns;
  blocks_.CopyColumn(open_, lane, to);
  for (FinalObservation& last : std::exchange(cursors_[lane], {}).finals) {
    last.column = to;
    blocks_.finals().push_back(std::move(last));
  }
  open_.CopyStep(open_, open_.shape().steps, lane, lane);
  std::ranges::copy(recurrent, open_.State(lane).begin());
}

}  // namespace springbok
