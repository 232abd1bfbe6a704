// How work is shared out, where the default numbers of actors and environments depend on it.
#pragma once

#include <algorithm>
#include <cmath>

namespace springbok {

// How many unrolls of a batch come straight from the actors: at least one.
inline int FreshUnrollsPerBatch(int batch_size, double replay_fraction) {
  return std::max(batch_size - static_cast<int>(std::lround(replay_fraction * batch_size)), 1);
}

}  // namespace springbok
