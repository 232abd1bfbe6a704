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
  origin.replay_unrolls = replay_.size();
  origin.replay_bytes = replay_.bytes();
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
  if (TryAppend(columns, batch, origin).ok()) {
    if (remember && replay_.CanHold(*current_.block)) {
      replay_.Add(current_.block, columns);
    } else if (remember) {
      RememberApart(batch, {origin.fresh_unrolls - columns.count, columns.count});
    }
    return;
  }
  // One broken environment must not cost the others their unrolls.
  for (int column = columns.first; column < columns.end(); ++column) {
    const Columns place = {origin.fresh_unrolls, 1};
    if (const absl::Status status = TryAppend({column, 1}, batch, origin); !status.ok()) {
      Drop(1, status);
    } else if (remember) {
      RememberApart(batch, place);
    }
  }
}

void Batcher::RememberApart(const Batch& batch, Columns columns) {
  for (Columns one = {columns.first, 1}; one.first < columns.end(); ++one.first) {
    const auto own = std::make_shared<wire::Block>();
    EncodeBlock(batch, {&one, 1}, Compression::kLz4, *own);
    replay_.Add(own, {0, 1});
  }
}

absl::Status Batcher::TryAppend(Columns columns, Batch& batch, BatchOrigin& origin) {
  SB_RETURN_IF_ERROR(DecodeColumns(*current_.block, columns, batch, origin.fresh_unrolls));
  taken_ += columns.count;
  origin.fresh_unrolls += columns.count;
  origin.version_sum += current_.weights_version * columns.count;
  origin.oldest_version = std::min(origin.oldest_version, current_.weights_version);
  return absl::OkStatus();
}

void Batcher::Drop(int unrolls, const absl::Status& cause) {
  refuse_(current_.actor, cause.message());
  taken_ += unrolls;
  queue_.Release(unrolls);
}

}  // namespace springbok
