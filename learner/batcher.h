#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "common/batch.h"
#include "common/random.h"
#include "learner/inbox.h"

namespace springbok {

struct ReplayOptions {
  double fraction = 0;   // Of each batch.
  int64_t capacity = 1;  // Unrolls. They are kept compressed, as they arrived.

  // How many unrolls of a batch come straight from the actors: at least one.
  int FreshUnrolls(int batch_size) const;
};

// Decodes queued unrolls into a batch, passing over those that fail their checks. With replay, the
// batch's last columns are drawn uniformly from the latest unrolls.
class Batcher {
 public:
  Batcher(Inbox& inbox, const ReplayOptions& replay, uint64_t seed)
      : inbox_(inbox), replay_(replay), random_(seed) {}

  // Returns whether the batch is full, after waiting up to `seconds`. If it is not, the next call
  // must get the same batch.
  bool Fill(Batch& batch, double seconds);

  // Of the batch just filled: the version of the weights that played each fresh column.
  const std::vector<int64_t>& versions() const { return versions_; }
  // From the inbox, in all calls.
  int64_t taken() const { return taken_; }
  // Spent decoding, in all calls.
  double busy_seconds() const { return busy_seconds_; }

  // Empties the replay buffer, and returns the bytes that it held. Fill may not be called again.
  int64_t ReleaseReplay();

 private:
  void Replay(Batch& batch, int first_column);

  Inbox& inbox_;
  ReplayOptions replay_;
  Random random_;
  std::deque<std::unique_ptr<wire::Unroll>> remembered_;
  std::vector<int64_t> versions_;
  int64_t taken_ = 0;
  bool begun_ = false;
  double busy_seconds_ = 0;
};

}  // namespace springbok
