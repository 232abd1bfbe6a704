#include "learner/batching/replay_buffer.h"

#include <utility>

namespace springbok {

void ReplayBuffer::Add(const std::shared_ptr<const wire::Block>& block, Columns columns) {
  for (int column = columns.first; column < columns.end(); ++column)
    unrolls_.push_back({block, column});
  while (size() > capacity_) unrolls_.pop_front();
}

void ReplayBuffer::Sample(Batch& batch, Columns columns) {
  for (int column = columns.first; column < columns.end(); ++column) {
    const Unroll& drawn = unrolls_[random_.Below(static_cast<int>(size()))];
    CopyColumns(*drawn.block, {drawn.column, 1}, batch, column);
  }
}

int64_t ReplayBuffer::Clear() {
  int64_t bytes = 0;
  for (const wire::Block* previous = nullptr; const Unroll& unroll : unrolls_) {
    if (std::exchange(previous, unroll.block.get()) != unroll.block.get())
      bytes += static_cast<int64_t>(unroll.block->ByteSizeLong());
  }
  unrolls_.clear();
  return bytes;
}

}  // namespace springbok
