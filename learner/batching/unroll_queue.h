#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "common/background.h"
#include "proto/block_codec.h"

namespace springbok {

// One actor's rollout, as it arrived. Nothing in the block has been checked.
struct ReceivedBlock {
  int actor = 0;
  int64_t weights_version = 0;  // That played it.
  std::shared_ptr<const wire::Block> block;

  int unrolls() const { return block == nullptr ? 0 : ColumnsOf(*block); }
};

// From the intake thread to the batching thread. Credits bound its size. Thread-safe.
class UnrollQueue {
 public:
  // For `room`, see BacklogIsAtMost.
  explicit UnrollQueue(const Wakeup& room) : room_(room) {}

  // Drops a block without unrolls.
  void Push(ReceivedBlock block);
  // Waits for the oldest block. Returns nothing once the queue is closed.
  std::optional<ReceivedBlock> Pop();
  void Close();

  // Unrolls that were pushed and not yet released. An unroll is released when its batch is taken,
  // or when it is refused, so decoding a batch ahead of time adds nothing to the policy lag.
  int64_t backlog() const;
  void Release(int unrolls);
  // If it is not, `room` will be signalled as soon as it is.
  bool BacklogIsAtMost(int64_t unrolls);

 private:
  const Wakeup& room_;
  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::deque<ReceivedBlock> blocks_;
  int64_t backlog_ = 0;
  std::optional<int64_t> awaited_backlog_;
  bool closed_ = false;
};

}  // namespace springbok
