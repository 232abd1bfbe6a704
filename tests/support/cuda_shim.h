// Just enough of CUDA to run our kernels' own source on the CPU. Blocks run one after another. A
// block's threads are fibers that run in a shuffled order up to each barrier, so a kernel that
// lacks one computes a wrong result.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)

struct ShimIndex {
  unsigned x;
};
inline ShimIndex threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
inline uint32_t __float_as_uint(float x) { return std::bit_cast<uint32_t>(x); }
inline float __uint_as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
// NOLINTEND(bugprone-reserved-identifier)

#define SB_UNROLL

// Those of kernels/cuda/tensor_cores.h. Here a warp's instructions are barriers of the whole block.
uint32_t MakePair(float first, float second);
uint32_t ReluOfPair(uint32_t pair);
template <bool kTransposed>
void LoadMatrices(const void* row, uint32_t* pairs);
void MultiplyAdd(const uint32_t* a, const uint32_t* b, float* sums);

// Throws std::logic_error for a grid that CUDA would refuse, or a barrier that not all threads of
// a block reach.
void RunGrid(int blocks, int threads, const std::function<void()>& kernel);

template <typename Args>
void Launch(void (*kernel)(Args), int blocks, int threads, const Args& args) {
  RunGrid(blocks, threads, [&] { kernel(args); });
}
