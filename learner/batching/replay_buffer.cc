#include "learner/batching/replay_buffer.h"

#include <utility>

#include "absl/log/log.h"
#include "common/text.h"

namespace springbok {
namespace {

// For each allocation: the allocator's header and rounding, and the object that owns it.
constexpr int64_t kAllocationBytes = 64;

template <typename T>
int64_t HeldBytes(const google::protobuf::RepeatedField<T>& array) {
  return array.Capacity() == 0 ? 0 : kAllocationBytes + array.Capacity() * int64_t{sizeof(T)};
}

int64_t HeldBytes(const std::string& text) {
  return kAllocationBytes + static_cast<int64_t>(text.capacity());
}

// What is allocated, which may be more than what is used.
int64_t HeldBytes(const wire::Block& block) {
  int64_t bytes = int64_t{sizeof(block)} + kAllocationBytes + HeldBytes(block.unknown_fields()) +
                  HeldBytes(block.levels()) + HeldBytes(block.choices()) +
                  HeldBytes(block.values()) + HeldBytes(block.rewards()) +
                  HeldBytes(block.outcomes()) + HeldBytes(block.log_probs()) +
                  HeldBytes(block.logits()) + HeldBytes(block.state());
  for (const wire::Block::Frames& frames : block.frames())
    bytes +=
        HeldBytes(frames.unknown_fields()) + HeldBytes(frames.data()) + HeldBytes(frames.ends());
  for (const wire::Block::Final& last : block.finals()) {
    bytes += HeldBytes(last.unknown_fields());
    for (const std::string& frame : last.frames()) bytes += HeldBytes(frame);
  }
  return bytes;
}

}  // namespace

// Each step may end in a final observation, and an array that has grown may be half empty.
int64_t ReplayBuffer::MostBytesFor(const Spec& spec, BatchShape one_column) {
  const int64_t allocations = 16 + (one_column.steps + 2) * (std::ssize(spec.observations) + 2);
  return 2 * static_cast<int64_t>(Batch::BytesFor(spec, one_column)) +
         allocations * kAllocationBytes;
}

bool ReplayBuffer::CanHold(const wire::Block& block) const {
  return HeldBytes(block) <= options_.bytes / 4;
}

void ReplayBuffer::Add(const std::shared_ptr<const wire::Block>& block, Columns columns) {
  constexpr int64_t kEntryBytes = sizeof(Unroll);
  const int64_t block_bytes = HeldBytes(*block);
  if (!unrolls_.empty() && unrolls_.back().block == block) {
    unrolls_.back().bytes -= block_bytes;
  } else {
    bytes_ += block_bytes;
  }
  for (int column = columns.first; column < columns.end(); ++column)
    unrolls_.push_back({block, column, kEntryBytes});
  unrolls_.back().bytes += block_bytes;
  bytes_ += columns.count * kEntryBytes;
  while (size() > options_.capacity || (bytes_ > options_.bytes && size() > 1)) {
    if (size() <= options_.capacity && !std::exchange(budget_was_reached_, true)) {
      LOG(INFO) << "the replay buffer has filled its " << HumanBytes(options_.bytes)
                << " (--replay_bytes) with " << HumanCount(size()) << " unrolls";
    }
    bytes_ -= unrolls_.front().bytes;
    unrolls_.pop_front();
  }
}

void ReplayBuffer::Sample(Batch& batch, Columns columns) {
  for (int column = columns.first; column < columns.end(); ++column) {
    const Unroll& drawn = unrolls_[random_.Below(static_cast<int>(size()))];
    CopyColumns(*drawn.block, {drawn.column, 1}, batch, column);
  }
}

int64_t ReplayBuffer::Clear() {
  unrolls_.clear();
  return std::exchange(bytes_, 0);
}

}  // namespace springbok
