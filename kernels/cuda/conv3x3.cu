// All images are taken as one long run of pixels. A block keeps a tile of them in shared memory,
// and a warp multiplies 16 pixels at a time. Each lane names the row that it loads, so a neighbour
// beyond its image's edge is simply a row of zeros.
#include "kernels/cuda/octet.h"

namespace springbok::kernels::cuda {
namespace {

constexpr int kWarps = kThreads / 32;
// Loading the weights takes a while, so there are only as many blocks as an H100 holds at once.
constexpr int kMultiprocessors = 132;

// The input has kGroups octets a pixel, and the output kHalves times 16 channels.
template <int kGroups, int kHalves>
struct Tiling {
  static constexpr int kPixels = kGroups == 4 || kHalves == 2 ? 256 : 512;
  // A pixel's patch is nine taps of kGroups octets, and one product takes two octets.
  static constexpr int kSteps = (9 * kGroups + 1) / 2;
  static constexpr int kResidentBlocks = kGroups == 4 ? 2 : 3;  // As their registers allow.
};

// kPixels pixels and a margin on either side. Each octet of channels has a plane, so that the rows
// of a matrix lie in different banks.
template <int kGroups, int kPixels, int kMarginPixels>
struct Tile {
  static constexpr int kPlane = kPixels + kMarginPixels + 8 / kGroups;

  // Pixels outside of the array are 0.
  __device__ void Load(const uint16_t* array, int channels, int64_t pixels, int64_t first,
                       int count, bool relu) {
    constexpr int kAtOnce = 3;  // Loads that a thread has in flight.
    const int group = static_cast<int>(threadIdx.x % kGroups);
    for (int start = static_cast<int>(threadIdx.x / kGroups); start < count;
         start += kAtOnce * kThreads / kGroups) {
      Octet loaded[kAtOnce] = {};
      SB_UNROLL
      for (int i = 0; i < kAtOnce; ++i) {
        const int place = start + i * kThreads / kGroups;
        if (place < count && first + place >= 0 && first + place < pixels)
          loaded[i] = Read(array + (first + place) * channels, channels, group);
      }
      SB_UNROLL
      for (int i = 0; i < kAtOnce; ++i) {
        const int place = start + i * kThreads / kGroups;
        SB_UNROLL
        for (uint32_t& pair : loaded[i].pairs) pair = relu ? ReluOfPair(pair) : pair;
        if (place < count) octets[group * kPlane + place] = loaded[i];
      }
    }
    if (threadIdx.x == 0) zeros = {};
  }

  __device__ static Octet Read(const uint16_t* pixel, int channels, int group) {
    if (channels == 8 * kGroups) return Octet::At(pixel, int64_t{8} * group);
    if (kGroups == 1 && channels == 4) {
      const Quartet four = Quartet::At(pixel, 0);
      return {{four.pairs[0], four.pairs[1], 0, 0}};
    }
    Octet octet = {};
    SB_UNROLL
    for (int i = 0; i < 8; ++i) {
      if (8 * group + i < channels)
        octet.pairs[i / 2] |= uint32_t{pixel[8 * group + i]} << i % 2 * 16;
    }
    return octet;
  }

  Octet octets[kGroups * kPlane];
  Octet zeros;
};

// The convolution's input around a tile's pixels.
template <int kGroups, int kPixels>
class Patches {
 public:
  using Memory = Tile<kGroups, kPixels, kConv3x3MarginGroups / kGroups>;

  __device__ Patches(const Conv3x3Input& input, Memory& memory)
      : input_(input), memory_(memory), area_(input.images.height * input.images.width) {}

  __device__ int64_t pixels() const { return input_.images.count * area_; }

  __device__ void Load(int64_t first) {
    const int margin = input_.images.width + 1;
    memory_.Load(input_.in, input_.in_channels, pixels(), first - margin, kPixels + 2 * margin,
                 input_.relu);
    first_in_image_ = static_cast<unsigned>(first % area_);
  }

  // A bit for each tap of this pixel of the tile that lies within its image.
  __device__ unsigned TapsInside(int pixel) const {
    const unsigned width = input_.images.width;
    const unsigned place = (first_in_image_ + pixel) % area_, x = place % width;
    return (place < width ? 0770 : 0777) & (place >= area_ - width ? 0077 : 0777) &
           (x == 0 ? 0666 : 0777) & (x == width - 1 ? 0333 : 0777);
  }

  __device__ const Octet* Row(int pixel, unsigned inside, unsigned octet_of_patch) const {
    const unsigned tap = octet_of_patch / kGroups, group = octet_of_patch % kGroups;
    if ((inside >> tap & 1) == 0) return &memory_.zeros;
    return memory_.octets + group * Memory::kPlane + pixel + tap / 3 * input_.images.width +
           tap % 3;
  }

 private:
  const Conv3x3Input& input_;
  Memory& memory_;
  unsigned area_;
  unsigned first_in_image_ = 0;
};

// Fills `staged` as [octet of the patch][output channel], in the order in which memory has them.
template <int kGroups, int kHalves>
__device__ void StageWeights(const Conv3x3Args& args, Octet* staged) {
  constexpr int kOut = 16 * kHalves, kIn = 8 * kGroups;
  const int in_channels = args.input.in_channels;
  auto* values = reinterpret_cast<uint16_t*>(staged);
  SB_UNROLL
  for (unsigned start = 0; start < 9 * kIn * kOut; start += kThreads) {
    const unsigned i = start + threadIdx.x;
    if (i >= 9 * kIn * kOut) break;
    const int out = static_cast<int>(args.transposed ? i % kOut : i / kIn / 9);
    const int in = static_cast<int>(args.transposed ? i / kOut / 9 : i % kIn);
    const int tap = static_cast<int>(args.transposed ? 8 - i / kOut % 9 : i / kIn % 9);
    const unsigned source = args.transposed ? i : (out * 9 + tap) * in_channels + in;
    values[((tap * kGroups + in / 8) * kOut + out) * 8 + in % 8] =
        in < in_channels ? args.weights[source] : 0;
  }
  if (kGroups == 1 && threadIdx.x < kOut) staged[9 * kOut + threadIdx.x] = {};
}

// Each warp keeps the weights of 16 output channels in registers. It orders them so that a lane
// ends up with four neighbouring channels of two pixels.
template <int kGroups, int kHalves>
__global__ void __launch_bounds__(kThreads, (Tiling<kGroups, kHalves>::kResidentBlocks))
    ConvolveKernel(Conv3x3Args args) {
  constexpr int kPixels = Tiling<kGroups, kHalves>::kPixels;
  constexpr int kSteps = Tiling<kGroups, kHalves>::kSteps;
  constexpr int kOut = 16 * kHalves;
  __shared__ typename Patches<kGroups, kPixels>::Memory memory;
  const int lane = static_cast<int>(threadIdx.x % 32), warp = static_cast<int>(threadIdx.x / 32);
  const int first_channel = warp % kHalves * 16 + lane % 4 * 4;

  StageWeights<kGroups, kHalves>(args, memory.octets);
  __syncthreads();
  uint32_t weights[kSteps][4];
  const int named = warp % kHalves * 16 + lane % 8 / 2 * 4 + lane / 16 * 2 + lane % 2;
  SB_UNROLL
  for (int step = 0; step < kSteps; ++step)
    LoadMatrices<false>(memory.octets + (2 * step + lane / 8 % 2) * kOut + named, weights[step]);
  float bias[4] = {};
  SB_UNROLL
  for (int i = 0; i < 4; ++i) bias[i] = args.bias != nullptr ? args.bias[first_channel + i] : 0;

  Patches<kGroups, kPixels> patches(args.input, memory);
  for (int64_t first = int64_t{blockIdx.x} * kPixels; first < patches.pixels();
       first += int64_t{gridDim.x} * kPixels) {
    __syncthreads();
    patches.Load(first);
    __syncthreads();
    for (int start = warp / kHalves * 16; start < kPixels; start += kWarps / kHalves * 16) {
      const int64_t own = first + start + lane / 4;
      Quartet gates[2] = {}, skips[2] = {};
      SB_UNROLL
      for (int64_t row = 0; row < 2; ++row) {
        const int64_t index = (own + 8 * row) * kOut + first_channel;
        if (own + 8 * row >= patches.pixels()) continue;
        if (args.gate != nullptr) gates[row] = Quartet::At(args.gate, index);
        if (args.skip != nullptr) skips[row] = Quartet::At(args.skip, index);
      }
      float sums[2][4] = {{bias[0], bias[1], bias[0], bias[1]},
                          {bias[2], bias[3], bias[2], bias[3]}};
      const int pixel = start + lane % 16;
      const unsigned inside = patches.TapsInside(pixel);
      SB_UNROLL
      for (int step = 0; step < kSteps; ++step) {
        uint32_t inputs[4];
        LoadMatrices<false>(patches.Row(pixel, inside, 2 * step + lane / 16), inputs);
        MultiplyAdd(inputs, weights[step], sums[0]);
        MultiplyAdd(inputs, weights[step] + 2, sums[1]);
      }
      SB_UNROLL
      for (int64_t row = 0; row < 2; ++row) {
        float results[4];
        SB_UNROLL
        for (int i = 0; i < 4; ++i) {
          const bool open = args.gate == nullptr || gates[row][i] > 0;
          results[i] = (open ? sums[i / 2][2 * row + i % 2] : 0) + skips[row][i];
        }
        Quartet rounded = Quartet::Rounded(results);
        SB_UNROLL
        for (uint32_t& pair : rounded.pairs) pair = args.relu ? ReluOfPair(pair) : pair;
        if (own + 8 * row < patches.pixels())
          rounded.StoreAt(args.out, (own + 8 * row) * kOut + first_channel);
      }
    }
  }
}

// Leaves one partial sum for each block in the scratch: the weights' gradient, then the bias's. A
// warp has 16 output channels and at most 16 input channels, and shares the pixels with its like.
template <int kGroups, int kHalves>
__global__ void __launch_bounds__(kThreads, 2) PartialGradientsKernel(Conv3x3GradientArgs args) {
  constexpr int kPixels = Tiling<kGroups, kHalves>::kPixels;
  constexpr int kParts = kGroups == 4 ? 2 : 1;
  constexpr int kSteps = Tiling<kGroups, kHalves>::kSteps / kParts;
  constexpr int kOut = 16 * kHalves, kAlike = kWarps / kHalves / kParts;
  using Gradients = Tile<2 * kHalves, kPixels, 0>;
  struct Tiles {
    typename Patches<kGroups, kPixels>::Memory inputs;
    Gradients gradients;
  };
  __shared__ union {
    Tiles tiles;
    float totals[kOut * (72 * kGroups + 1)];
  } memory;
  const int lane = static_cast<int>(threadIdx.x % 32), warp = static_cast<int>(threadIdx.x / 32);
  const int half = warp % kHalves, part = warp / kHalves % kParts, turn = warp / kHalves / kParts;

  float sums[kSteps][2][4] = {};
  float bias_sums[4] = {};
  Patches<kGroups, kPixels> patches(args.input, memory.tiles.inputs);
  for (int64_t first = int64_t{blockIdx.x} * kPixels; first < patches.pixels();
       first += int64_t{gridDim.x} * kPixels) {
    patches.Load(first);
    memory.tiles.gradients.Load(args.d_out, kOut, patches.pixels(), first, kPixels, false);
    __syncthreads();
    for (int start = turn * 16; start < kPixels; start += kAlike * 16) {
      uint32_t gradients[4];
      LoadMatrices<true>(memory.tiles.gradients.octets +
                             (2 * half + lane / 8 % 2) * Gradients::kPlane + start + lane / 16 * 8 +
                             lane % 8,
                         gradients);
      const uint32_t ones[2] = {0x3F803F80, 0x3F803F80};
      MultiplyAdd(gradients, ones, bias_sums);
      const int pixel = start + lane % 16;
      const unsigned inside = patches.TapsInside(pixel);
      SB_UNROLL
      for (int step = 0; step < kSteps; ++step) {
        uint32_t inputs[4];
        LoadMatrices<true>(patches.Row(pixel, inside, 2 * (step * kParts + part) + lane / 16),
                           inputs);
        MultiplyAdd(gradients, inputs, sums[step][0]);
        MultiplyAdd(gradients, inputs + 2, sums[step][1]);
      }
    }
    __syncthreads();
  }

  const int in_channels = args.input.in_channels, weights = kOut * 9 * in_channels;
  for (int whose = 0; whose < kAlike; ++whose) {
    const auto add = [&](int index, float sum) {
      memory.totals[index] = whose == 0 ? sum : memory.totals[index] + sum;
    };
    SB_UNROLL
    for (int i = 0; i < 8 * kSteps; ++i) {
      const int octet = 2 * (i / 8 * kParts + part) + i / 4 % 2, tap = octet / kGroups;
      const int in = octet % kGroups * 8 + lane % 4 * 2 + i % 2;
      const int out = 16 * half + lane / 4 + i / 2 % 2 * 8;
      if (turn == whose && tap < 9 && in < in_channels)
        add((out * 9 + tap) * in_channels + in, sums[i / 8][i / 4 % 2][i % 4]);
    }
    if (turn == whose && part == 0 && lane % 4 == 0) {
      add(weights + 16 * half + lane / 4, bias_sums[0]);
      add(weights + 16 * half + lane / 4 + 8, bias_sums[2]);
    }
    __syncthreads();
  }
  for (int i = static_cast<int>(threadIdx.x); i < weights + kOut; i += kThreads)
    args.scratch[blockIdx.x * (weights + kOut) + i] = memory.totals[i];
}

struct TotalArgs {
  Conv3x3GradientArgs gradients;
  int partial_sums;
};

// A block totals 16 elements, in a fixed order.
__global__ void TotalGradientsKernel(TotalArgs args) {
  __shared__ float sums[kThreads];
  const Conv3x3Input& input = args.gradients.input;
  const int weights = input.out_channels * 9 * input.in_channels;
  const int size = weights + input.out_channels;
  const int index = static_cast<int>(blockIdx.x * 16 + threadIdx.x % 16);
  float sum = 0;
  for (int i = static_cast<int>(threadIdx.x / 16); i < args.partial_sums; i += kThreads / 16)
    sum += args.gradients.scratch[i * size + index];
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >= 16) return;
  for (unsigned i = threadIdx.x + 16; i < kThreads; i += 16) sum += sums[i];
  (index < weights ? args.gradients.d_weights[index] : args.gradients.d_bias[index - weights]) =
      sum;
}

// Calls `launch` with the input's Tiling.
template <typename Launcher>
void WithTiling(const Conv3x3Input& input, const Launcher& launch) {
  const int groups = ChannelGroups(input.in_channels);
  if (input.out_channels == 16) {
    if (groups == 1) launch(Tiling<1, 1>());
    if (groups == 2) launch(Tiling<2, 1>());
    if (groups == 4) launch(Tiling<4, 1>());
  } else {
    if (groups == 1) launch(Tiling<1, 2>());
    if (groups == 2) launch(Tiling<2, 2>());
    if (groups == 4) launch(Tiling<4, 2>());
  }
}

int BlocksForTiles(const Images& images, int tile_pixels, int most) {
  const int64_t pixels = images.count * images.height * images.width;
  return static_cast<int>(std::min<int64_t>((pixels + tile_pixels - 1) / tile_pixels, most));
}

}  // namespace

void Convolve(const Conv3x3Args& args) {
  WithTiling(args.input, [&]<int kGroups, int kHalves>(Tiling<kGroups, kHalves> tiling) {
    Launch(ConvolveKernel<kGroups, kHalves>,
           BlocksForTiles(args.input.images, tiling.kPixels,
                          tiling.kResidentBlocks * kMultiprocessors),
           kThreads, args);
  });
}

void ConvolutionGradients(const Conv3x3GradientArgs& args) {
  const Conv3x3Input& input = args.input;
  WithTiling(input, [&]<int kGroups, int kHalves>(Tiling<kGroups, kHalves> tiling) {
    const int blocks = BlocksForTiles(input.images, tiling.kPixels, kConv3x3PartialSums);
    Launch(PartialGradientsKernel<kGroups, kHalves>, blocks, kThreads, args);
    Launch(TotalGradientsKernel, kHalves * (9 * input.in_channels + 1), kThreads,
           TotalArgs{args, blocks});
  });
}

}  // namespace springbok::kernels::cuda
