#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "common/random.h"
#include "proto/block_codec.h"

namespace springbok {

// The latest unrolls, kept in the compressed blocks in which they arrived. Used by one thread.
class ReplayBuffer {
 public:
  // `capacity` is in unrolls.
  ReplayBuffer(int64_t capacity, uint64_t seed) : capacity_(capacity), random_(seed) {}

  // Takes columns that DecodeColumns has accepted, and forgets the oldest beyond the capacity.
  void Add(const std::shared_ptr<const wire::Block>& block, Columns columns);
  // Fills these columns of the batch, each with a uniform draw. The buffer must not be empty.
  void Sample(Batch& batch, Columns columns);
  // Empties the buffer, and returns how many bytes it held.
  int64_t Clear();

  int64_t size() const { return std::ssize(unrolls_); }

 private:
  struct Unroll {
    std::shared_ptr<const wire::Block> block;
    int column = 0;
  };

  int64_t capacity_;
  Random random_;
  std::deque<Unroll> unrolls_;
};

}  // namespace springbok
