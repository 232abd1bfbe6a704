// Looking rows of a table up by their ids, and that table's gradient.
#pragma once

#include <cstdint>

namespace springbok::kernels {

struct Lookups {
  int64_t count = 0;
  const int32_t* ids = nullptr;
  int vocabulary = 0;  // Rows of the table.
  int width = 0;
  int padding = -1;  // The id that stands for nothing: its row reads as 0 and gets no gradient.
};

// An id outside the table reads no memory. Its row is NaN, which makes the optimizer skip the
// update.
struct EmbeddingForwardArgs {
  Lookups lookups;
  const float* table = nullptr;  // [vocabulary][width]
  float* out = nullptr;          // [count][width]
};

// Overwrites `d_table`. Each row is summed in the order of the lookups, on every back end.
struct EmbeddingBackwardArgs {
  Lookups lookups;
  const float* d_out = nullptr;
  float* d_table = nullptr;
};

}  // namespace springbok::kernels
