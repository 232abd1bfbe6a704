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

struct ShimIndex {
  unsigned x;
};
inline ShimIndex threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
inline uint32_t __float_as_uint(float x) { return std::bit_cast<uint32_t>(x); }
// NOLINTEND(bugprone-reserved-identifier)

// Throws std::logic_error for a grid that CUDA would refuse, or a barrier that not all threads of
// a block reach.
void RunGrid(int blocks, int threads, const std::function<void()>& kernel);

template <typename Args>
void Launch(void (*kernel)(Args), int blocks, int threads, const Args& args) {
  RunGrid(blocks, threads, [&] { kernel(args); });
}
