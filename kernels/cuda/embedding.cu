#include "kernels/cuda/kernels.h"

namespace springbok::kernels::cuda {
namespace {

#include "kernels/math/embedding-inl.h"

constexpr int kGroup = 16;
constexpr int kRowsPerBlock = 16;

__global__ void EmbeddingForwardKernel(EmbeddingForwardArgs args) {
  const Lookups& lookups = args.lookups;
  const int64_t width = lookups.width;
  for (int64_t i = FirstItem(); i < lookups.count * width; i += GridStride()) {
    const int32_t id = lookups.ids[i / width];
    args.out[i] =
        HasRow(lookups, id) ? args.table[id * width + i % width] : MissingRow(lookups, id);
  }
}

// Avoids atomic additions, which would come in no fixed order. Each block owns every gridDim-th row
// of the table, and each thread owns the same columns of those rows. A block reads all ids,
// kThreads at a time, and skips a group in which none names one of its rows.
__global__ void EmbeddingBackwardKernel(EmbeddingBackwardArgs args) {
  __shared__ int32_t own_ids[kThreads];
  __shared__ int64_t last_found[kThreads / kGroup];
  const Lookups& lookups = args.lookups;
  const int64_t width = lookups.width;
  for (int64_t row = blockIdx.x; row < lookups.vocabulary; row += gridDim.x) {
    for (int64_t x = threadIdx.x; x < width; x += blockDim.x) args.d_table[row * width + x] = 0;
  }
  if (threadIdx.x < kThreads / kGroup) last_found[threadIdx.x] = -1;
  for (int64_t first = 0; first < lookups.count; first += kThreads) {
    const int32_t id = first + threadIdx.x < lookups.count ? lookups.ids[first + threadIdx.x] : -1;
    const bool own = HasRow(lookups, id) && id % gridDim.x == blockIdx.x;
    __syncthreads();
    own_ids[threadIdx.x] = own ? id : -1;
    if (own) last_found[threadIdx.x / kGroup] = first;
    __syncthreads();
    for (int group = 0; threadIdx.x < width && group < kThreads / kGroup; ++group) {
      for (int i = group * kGroup; last_found[group] == first && i < (group + 1) * kGroup; ++i) {
        for (int64_t x = threadIdx.x; own_ids[i] >= 0 && x < width; x += blockDim.x) {
          args.d_table[own_ids[i] * width + x] += args.d_out[(first + i) * width + x];
        }
      }
    }
  }
}

}  // namespace

void EmbeddingForward(const EmbeddingForwardArgs& args) {
  Launch(EmbeddingForwardKernel, BlocksFor(args.lookups.count * args.lookups.width), kThreads,
         args);
}

void EmbeddingBackward(const EmbeddingBackwardArgs& args) {
  const int blocks = std::clamp(args.lookups.vocabulary / kRowsPerBlock, 1, 1024);
  Launch(EmbeddingBackwardKernel, blocks, kThreads, args);
}

}  // namespace springbok::kernels::cuda
