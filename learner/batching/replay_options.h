#pragma once

#include <algorithm>
#include <cstdint>

#include "common/shares.h"

namespace springbok {

struct ReplayOptions {
  double fraction = 0;   // Of each batch.
  int64_t capacity = 1;  // Unrolls.
  int64_t bytes = INT64_MAX;
  int64_t refill = 0;  // Unrolls over which a resumed run comes back to its full rate of updates.

  int FreshUnrolls(int batch_size) const { return FreshUnrollsPerBatch(batch_size, fraction); }
  int64_t RefillUnrolls() const { return fraction > 0 ? std::min(refill, capacity) : 0; }
};

}  // namespace springbok
