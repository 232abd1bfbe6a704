#pragma once

#include <cstdint>
#include <vector>

#include "common/batch.h"
#include "learner/inbox.h"

namespace springbok {

// Decodes queued unrolls into a batch, passing over those that fail their checks.
class Batcher {
 public:
  explicit Batcher(Inbox& inbox) : inbox_(inbox) {}

  // Returns whether the batch is full, after waiting up to `seconds`. If it is not, the next call
  // must get the same batch.
  bool Fill(Batch& batch, double seconds);

  // Of the batch just filled: the version of the weights that played each column.
  const std::vector<int64_t>& versions() const { return versions_; }
  // Spent decoding, in all calls.
  double busy_seconds() const { return busy_seconds_; }

 private:
  Inbox& inbox_;
  std::vector<int64_t> versions_;
  bool begun_ = false;
  double busy_seconds_ = 0;
};

}  // namespace springbok
