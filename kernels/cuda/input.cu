#include "kernels/cuda/kernels.h"

namespace springbok::kernels::cuda {
namespace {

__device__ void StoreInput(float x, float* out) { *out = x; }

__device__ void StoreInput(float x, uint16_t* out) {
  const uint32_t bits = __float_as_uint(x);
  *out = static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

// Blocks take rows, and threads take pixels: neighbouring threads write neighbouring memory, and
// no index needs a division.
template <typename In, typename Out>
__global__ void ExpandKernel(InputArgs args) {
  const int64_t frame_size = int64_t{args.pixels} * args.channels;
  for (int64_t row = blockIdx.x; row < args.rows; row += gridDim.x) {
    const int32_t* stack = args.stacks + row * args.stack;
    for (int64_t pixel = threadIdx.x; pixel < args.pixels; pixel += blockDim.x) {
      const int64_t first = pixel * args.channels;
      Out* out = static_cast<Out*>(args.out) + (row * frame_size + first) * args.stack;
      for (int k = 0; k < args.stack; ++k) {
        const In* frame = static_cast<const In*>(args.frames) + stack[k] * frame_size;
        for (int64_t i = first; i < first + args.channels; ++i) {
          StoreInput(Normalize(frame[i], args.mean[i], args.scale[i], args.limit), out++);
        }
      }
    }
  }
}

}  // namespace

void ExpandInput(const InputArgs& args) {
  const auto from_bytes =
      args.bfloat16_out ? ExpandKernel<uint8_t, uint16_t> : ExpandKernel<uint8_t, float>;
  const auto from_floats =
      args.bfloat16_out ? ExpandKernel<float, uint16_t> : ExpandKernel<float, float>;
  Launch(args.float_frames ? from_floats : from_bytes, BlocksFor(args.rows * kThreads), kThreads,
         args);
}

}  // namespace springbok::kernels::cuda
