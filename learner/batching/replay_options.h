#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace springbok {

struct ReplayOptions {
  double fraction = 0;   // Of each batch.
  int64_t capacity = 1;  // Unrolls.

  // How many unrolls of a batch come straight from the actors: at least one.
  int FreshUnrolls(int batch_size) const {
    return std::max(batch_size - static_cast<int>(std::lround(fraction * batch_size)), 1);
  }
};

}  // namespace springbok
