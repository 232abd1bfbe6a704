#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "common/random.h"
#include "learner/batching/replay_options.h"
#include "proto/block_codec.h"

namespace springbok {

// The latest unrolls, kept in the compressed blocks in which they arrived. A block counts whole
// against the budget of bytes until its last unroll is forgotten. Used by one thread.
class ReplayBuffer {
 public:
  explicit ReplayBuffer(const ReplayOptions& options = {}, uint64_t seed = 0)
      : options_(options), random_(seed) {}

  // The most memory that one unroll can take, however badly its frames compress.
  static int64_t MostBytesFor(const Spec& spec, BatchShape one_column);

  // Whether the block leaves room for others. If not, add its columns in blocks of their own.
  bool CanHold(const wire::Block& block) const;
  // Takes columns that DecodeColumns has accepted, and forgets the oldest beyond either limit.
  void Add(const std::shared_ptr<const wire::Block>& block, Columns columns);
  // Fills these columns of the batch, each with a uniform draw. The buffer must not be empty.
  void Sample(Batch& batch, Columns columns);
  // Empties the buffer, and returns how many bytes it held.
  int64_t Clear();

  int64_t size() const { return std::ssize(unrolls_); }
  int64_t bytes() const { return bytes_; }

 private:
  struct Unroll {
    std::shared_ptr<const wire::Block> block;
    int column = 0;
    int64_t bytes = 0;  // That forgetting it frees.
  };

  ReplayOptions options_;
  Random random_;
  std::deque<Unroll> unrolls_;
  int64_t bytes_ = 0;
  bool budget_was_reached_ = false;
};

}  // namespace springbok
