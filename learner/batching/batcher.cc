#include "learner/batching/batcher.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"

namespace springbok {

std::optional<BatchOrigin> Batcher::Fill(Batch& batch, int fresh) {
  const int replayed = batch.shape().columns - fresh;
  BatchOrigin origin;
  batch.finals().clear();
  while (origin.fresh_unrolls < fresh) {
    if (next_column_ == current_.unrolls() && !NextBlock(batch)) return std::nullopt;
    const double start = Now();
    const int count = std::min(fresh - origin.fresh_unrolls, current_.unrolls() - next_column_);
    Append({next_column_, count}, /*remember=*/replayed > 0, batch, origin);
    next_column_ += count;
    if (origin.fresh_unrolls == fresh) replay_.Sample(batch, {fresh, replayed});
    seconds_ += Now() - start;
  }
  origin.unrolls_taken = taken_;
  origin.decoding_seconds = seconds_;
  return origin;
}

bool Batcher::NextBlock(const Batch& batch) {
  next_column_ = 0;
  current_ = {};
  while (std::optional<ReceivedBlock> next = queue_.Pop()) {
    current_ = *std::move(next);
    const absl::Status layout = CheckLayout(*current_.block, batch);
    if (layout.ok()) return true;
    Drop(current_.unrolls(), layout);
    current_ = {};
  }
  return false;
}

void Batcher::Append(Columns columns, bool remember, Batch& batch, BatchOrigin& origin) {
  const absl::Status status = DecodeColumns(*current_.block, columns, batch, origin.fresh_unrolls);
  if (status.ok()) {
    if (remember) replay_.Add(current_.block, columns);
    taken_ += columns.count;
    origin.fresh_unrolls += columns.count;
    origin.version_sum += current_.weights_version * columns.count;
    origin.oldest_version = std::min(origin.oldest_version, current_.weights_version);
  } else if (columns.count == 1) {
    Drop(1, status);
  } else {
    // One broken environment must not cost the others their unrolls.
    for (int column = columns.first; column < columns.end(); ++column)
      Append({column, 1}, remember, batch, origin);
  }
}

void Batcher::Drop(int unrolls, const absl::Status& cause) {
  refuse_(current_.actor, cause.message());
  taken_ += unrolls;
  queue_.Release(unrolls);
}

}  // namespace springbok
