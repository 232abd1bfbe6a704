// What the CUDA kernels share.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/backend.h"
#include "kernels/cuda/launch.h"

namespace springbok::kernels::cuda {

void ExpandInput(const InputArgs& args);
void Loss(const LossArgs& args);
void Surrogate(const SurrogateArgs& args);
void OptimizerStep(const OptimizerArgs& args);
void LstmForward(const LstmForwardArgs& args);
void LstmBackward(const LstmBackwardArgs& args);
void EmbeddingForward(const EmbeddingForwardArgs& args);
void EmbeddingBackward(const EmbeddingBackwardArgs& args);
void Convolve(const Conv3x3Args& args);
void ConvolutionGradients(const Conv3x3GradientArgs& args);
void PoolForward(const MaxPoolArgs& args);
void PoolBackward(const MaxPoolArgs& args);

#undef SB_MATH
#define SB_MATH __device__ inline
#include "kernels/math/scalar-inl.h"

#include "kernels/math/basic-inl.h"

inline constexpr int kThreads = 256;  // In a block; a power of two.

// Blocks for a grid-stride loop over `size` items.
inline int BlocksFor(int64_t size, int most = 4096) {
  return static_cast<int>(std::clamp<int64_t>((size + kThreads - 1) / kThreads, 1, most));
}

__device__ inline int64_t FirstItem() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline int64_t GridStride() { return int64_t{gridDim.x} * blockDim.x; }

// One float, at `index` in any array.
struct Element {
  int64_t index;

  __device__ float Load(const float* array) const { return array[index]; }
  __device__ void Store(float* array, float value) const { array[index] = value; }
};

// All kThreads threads of a block call this, and all get the sum. The order of additions is fixed.
template <typename T>
__device__ T BlockSum(T value) {
  __shared__ T partial[kThreads];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  const T sum = partial[0];
  __syncthreads();  // The next call overwrites `partial`.
  return sum;
}

}  // namespace springbok::kernels::cuda
