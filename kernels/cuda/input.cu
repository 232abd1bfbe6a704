#include "kernels/cuda/kernels.h"

namespace springbok::kernels::cuda {
namespace {

__device__ void StoreInput(float x, float* out) { *out = x; }

__device__ void StoreInput(float x, uint16_t* out) {
  const uint32_t bits = __float_as_uint(x);
  *out = static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

// A thread takes so many items of a row, so that it has several loads in flight.
constexpr int kItemsPerThread = 4;

struct ExpandArgs {
  InputArgs input;
  unsigned items;  // Of a row.
  unsigned blocks_per_row;
};

template <typename Visit>
__device__ void ForEachItem(const ExpandArgs& args, const Visit& visit) {
  const int64_t row = blockIdx.x / args.blocks_per_row;
  const unsigned first = blockIdx.x % args.blocks_per_row * kItemsPerThread * blockDim.x;
  SB_UNROLL
  for (unsigned i = 0; i < kItemsPerThread; ++i) {
    if (const unsigned item = first + i * blockDim.x + threadIdx.x; item < args.items)
      visit(row, item);
  }
}

// An item is one element of a frame.
template <typename In, typename Out>
__global__ void ExpandKernel(ExpandArgs args) {
  const InputArgs& input = args.input;
  ForEachItem(args, [&](int64_t row, unsigned element) {
    const unsigned channel = element % input.channels;
    Out* out = static_cast<Out*>(input.out) + (row * args.items + element - channel) * input.stack;
    for (int64_t k = 0; k < input.stack; ++k) {
      const int64_t frame = input.stacks[row * input.stack + k];
      const In value = static_cast<const In*>(input.frames)[frame * args.items + element];
      StoreInput(Normalize(value, input.mean[element], input.scale[element], input.limit),
                 out + k * input.channels + channel);
    }
  });
}

// For stacks of four grey frames, as Atari has. An item is two pixels, which make one store.
__global__ void ExpandGreyStacksKernel(ExpandArgs args) {
  struct alignas(16) Pixels {
    uint16_t values[2][4];
  };
  const InputArgs& input = args.input;
  ForEachItem(args, [&](int64_t row, unsigned item) {
    Pixels pixels;
    SB_UNROLL
    for (int k = 0; k < 4; ++k) {
      const int64_t frame = input.stacks[4 * row + k];
      const unsigned both = static_cast<const uint16_t*>(input.frames)[frame * args.items + item];
      SB_UNROLL
      for (unsigned i = 0; i < 2; ++i) {
        StoreInput(Normalize(static_cast<float>(both >> 8 * i & 0xFF), input.mean[2 * item + i],
                             input.scale[2 * item + i], input.limit),
                   &pixels.values[i][k]);
      }
    }
    static_cast<Pixels*>(input.out)[row * args.items + item] = pixels;
  });
}

void LaunchForItems(void (*kernel)(ExpandArgs), const InputArgs& input, unsigned items) {
  const unsigned threads = std::min<unsigned>((items + 31) / 32 * 32, kThreads);
  const unsigned blocks = (items + kItemsPerThread * threads - 1) / (kItemsPerThread * threads);
  Launch(kernel, static_cast<int>(input.rows * blocks), static_cast<int>(threads),
         ExpandArgs{input, items, blocks});
}

}  // namespace

void ExpandInput(const InputArgs& args) {
  if (args.stack == 4 && args.channels == 1 && args.pixels % 2 == 0 && !args.float_frames &&
      args.bfloat16_out) {
    return LaunchForItems(ExpandGreyStacksKernel, args, args.pixels / 2);
  }
  const auto from_bytes =
      args.bfloat16_out ? ExpandKernel<uint8_t, uint16_t> : ExpandKernel<uint8_t, float>;
  const auto from_floats =
      args.bfloat16_out ? ExpandKernel<float, uint16_t> : ExpandKernel<float, float>;
  LaunchForItems(args.float_frames ? from_floats : from_bytes, args, args.pixels * args.channels);
}

}  // namespace springbok::kernels::cuda
