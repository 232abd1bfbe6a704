// The instructions for bfloat16, which GPUs have from Ampere on. A pair is two values in 32 bits,
// with the first in the low half. The shim has these functions too.
#pragma once

#ifndef SPRINGBOK_CUDA_SHIM

#include <cstdint>

#if __CUDA_ARCH__ >= 800
#define SB_AMPERE_ASM(...) asm volatile(__VA_ARGS__)
#else
#define SB_AMPERE_ASM(...) asm volatile("trap;")
#endif

namespace springbok::kernels::cuda {

// Rounds to nearest even.
__device__ inline uint32_t MakePair(float first, float second) {
  uint32_t pair = 0;
  SB_AMPERE_ASM("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// A NaN stays one.
__device__ inline uint32_t ReluOfPair(uint32_t pair) {
  SB_AMPERE_ASM("max.NaN.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(0));
  return pair;
}

// A whole warp loads four matrices of 8 x 8 from shared memory. Lane l names row l % 8 of matrix
// l / 8, and gets pair l % 4 of row l / 4 of each, or of each one's transpose.
template <bool kTransposed>
__device__ void LoadMatrices(const void* row, uint32_t* pairs) {
  [[maybe_unused]] const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(row));
  if constexpr (kTransposed) {
    SB_AMPERE_ASM(
        "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(pairs[0]),
        "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3]) : "r"(address) : "memory");
  } else {
    SB_AMPERE_ASM(
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(pairs[0]),
        "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3]) : "r"(address) : "memory");
  }
}

// A whole warp adds a b' to `sums`, for `a` of 16 x 16 and `b` of 8 x 16. They come as matrices of
// 8 x 8, as LoadMatrices deals them out: `a` top left, bottom left, top right, bottom right, and
// `b` left, right. Lane l has columns 2 (l % 4) and the next, of rows l / 4 and l / 4 + 8 of
// `sums`.
__device__ inline void MultiplyAdd(const uint32_t* a, const uint32_t* b, float* sums) {
  SB_AMPERE_ASM(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(sums[0]),
      "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]),
      "r"(b[0]), "r"(b[1]));
}

}  // namespace springbok::kernels::cuda

#endif
