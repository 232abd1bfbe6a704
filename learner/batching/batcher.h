#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string_view>

#include "learner/batching/replay_buffer.h"
#include "learner/batching/unroll_queue.h"

namespace springbok {

// What went into a batch.
struct BatchOrigin {
  // Its fresh unrolls, and the versions of the weights that played them.
  int fresh_unrolls = 0;
  int64_t version_sum = 0;
  int64_t oldest_version = std::numeric_limits<int64_t>::max();
  // Totals over this batch and all before it.
  int64_t unrolls_taken = 0;  // From the queue, with those that were refused.
  double decoding_seconds = 0;
  // What the replay buffer held.
  int64_t replay_unrolls = 0;
  int64_t replay_bytes = 0;
};

// Decodes the queue's blocks into batches, in their order, passing over unrolls that fail their
// checks. A block may be split between batches. Used by one thread.
class Batcher {
 public:
  using Refuse = std::function<void(int actor, std::string_view why)>;

  // The queue and the buffer must outlive this.
  Batcher(UnrollQueue& queue, ReplayBuffer& replay, Refuse refuse)
      : queue_(queue), replay_(replay), refuse_(std::move(refuse)) {}

  // Waits for `fresh` unrolls for the batch's first columns, and draws the others from the replay
  // buffer. Returns nothing once the queue is closed. The caller releases the fresh unrolls.
  std::optional<BatchOrigin> Fill(Batch& batch, int fresh);

 private:
  // Makes the queue's next block that fits the batch the current one. False once it is closed.
  bool NextBlock(const Batch& batch);
  // Appends those of the current block's columns that are good to the batch's fresh ones.
  void Append(Columns columns, bool remember, Batch& batch, BatchOrigin& origin);
  // Appends all of them, or none.
  absl::Status TryAppend(Columns columns, Batch& batch, BatchOrigin& origin);
  // Adds these columns of the batch to the replay buffer, each in a block of its own.
  void RememberApart(const Batch& batch, Columns columns);
  void Drop(int unrolls, const absl::Status& cause);

  UnrollQueue& queue_;
  ReplayBuffer& replay_;
  Refuse refuse_;
  ReceivedBlock current_;
  int next_column_ = 0;  // Of the current block.
  int64_t taken_ = 0;
  double seconds_ = 0;
};

}  // namespace springbok
