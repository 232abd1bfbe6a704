// PPO's clipped surrogate with the value and entropy losses, and their gradients, for one
// minibatch.
#pragma once

#include <cstdint>

#include "kernels/loss.h"

namespace springbok::kernels {

// Sums over rows, as in LossSums.
struct SurrogateSums {
  float policy = 0;
  float baseline = 0;
  float entropy = 0;
  float kl = 0;       // ratio - 1 - log ratio, which estimates KL(proximal policy, policy).
  float clipped = 0;  // Rows whose ratio is further than the clip from 1.
};

inline constexpr int kRowsPerSurrogateSum = 256;

inline int SurrogateSumsFor(int64_t rows) {
  return static_cast<int>((rows + kRowsPerSurrogateSum - 1) / kRowsPerSurrogateSum);
}

// The ratio is taken to the proximal policy, whose logits the estimates were made with, and not to
// the actor's (Hilton et al. 2022, arXiv:2110.00641). The advantage is weighted by the capped
// importance ratio between those two. With the proximal logits, the gradient is V-trace's.
struct SurrogateArgs {
  // The whole batch, after a pass for estimates. Its logits and values are not read.
  LossArgs batch;
  float clip = 0.2F;
  // [2]: the first is subtracted from each advantage, and the rest multiplied by the second.
  const float* normalization = nullptr;

  int rows = 0;
  const int32_t* steps = nullptr;  // [rows]: t * B + column.
  const float* logits = nullptr;   // [rows][width]
  const float* values = nullptr;

  float* d_logits = nullptr;
  float* d_values = nullptr;
  SurrogateSums* sums = nullptr;  // [SurrogateSumsFor(rows)]
};

}  // namespace springbok::kernels
