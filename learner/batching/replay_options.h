#pragma once

#include <cstdint>

#include "common/shares.h"

namespace springbok {

struct ReplayOptions {
  double fraction = 0;   // Of each batch.
  int64_t capacity = 1;  // Unrolls.

  int FreshUnrolls(int batch_size) const { return FreshUnrollsPerBatch(batch_size, fraction); }
};

}  // namespace springbok
