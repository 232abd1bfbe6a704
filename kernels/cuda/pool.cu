#include "kernels/cuda/octet.h"

namespace springbok::kernels::cuda {
namespace {

// Eight channels of one pooled pixel. Blocks take images, and threads take these.
struct Window {
  __device__ Window(const MaxPoolArgs& args, unsigned item)
      : channel(item % (args.channels / 8) * 8),
        x(item / (args.channels / 8) % PooledWidth(args)),
        y(item / (args.channels / 8) / PooledWidth(args)) {}

  __device__ static int PooledHeight(const MaxPoolArgs& args) {
    return (args.images.height + 1) / 2;
  }
  __device__ static int PooledWidth(const MaxPoolArgs& args) { return (args.images.width + 1) / 2; }
  __device__ static unsigned Count(const MaxPoolArgs& args) {
    return PooledHeight(args) * PooledWidth(args) * (args.channels / 8);
  }

  // The index of the pixel this far from the window's centre, or -1 outside of the image.
  __device__ int64_t InImage(const MaxPoolArgs& args, int64_t image, int down, int right) const {
    return Index(args, image, 2 * y + down, 2 * x + right, args.images.height, args.images.width);
  }
  // The same in the pooled image.
  __device__ int64_t InPooled(const MaxPoolArgs& args, int64_t image, int down, int right) const {
    return Index(args, image, y + down, x + right, PooledHeight(args), PooledWidth(args));
  }
  __device__ int64_t Index(const MaxPoolArgs& args, int64_t image, int row, int column, int height,
                           int width) const {
    if (row < 0 || row >= height || column < 0 || column >= width) return -1;
    return ((image * height + row) * width + column) * args.channels + channel;
  }

  int channel;
  int x;
  int y;
};

// So many blocks share an image.
constexpr int kBlocksPerImage = 4;

template <typename Visit>
__device__ void ForEachWindow(const MaxPoolArgs& args, const Visit& visit) {
  for (unsigned item = blockIdx.x % kBlocksPerImage * kThreads + threadIdx.x;
       item < Window::Count(args); item += kBlocksPerImage * kThreads) {
    visit(int64_t{blockIdx.x / kBlocksPerImage}, Window(args, item));
  }
}

__global__ void PoolForwardKernel(MaxPoolArgs args) {
  ForEachWindow(args, [&](int64_t image, const Window& window) {
    constexpr uint32_t kMinusInfinities = 0xFF80FF80;
    Octet seen[9];
    SB_UNROLL
    for (int tap = 0; tap < 9; ++tap) {
      const int64_t index = window.InImage(args, image, tap / 3 - 1, tap % 3 - 1);
      seen[tap] =
          index >= 0
              ? Octet::At(args.in, index)
              : Octet{{kMinusInfinities, kMinusInfinities, kMinusInfinities, kMinusInfinities}};
    }
    float largest[8];
    uint64_t choices = 0;
    SB_UNROLL
    for (int i = 0; i < 8; ++i) {
      uint64_t choice = 0;
      largest[i] = seen[0][i];
      SB_UNROLL
      for (int tap = 1; tap < 9; ++tap) {
        const float value = seen[tap][i];
        if (value > largest[i] || std::isnan(value)) {
          largest[i] = value;
          choice = tap;
        }
      }
      choices |= choice << 8 * i;
    }
    const int64_t index = window.InPooled(args, image, 0, 0);
    Octet::Rounded(largest).StoreAt(args.out, index);
    if (args.choices != nullptr) *reinterpret_cast<uint64_t*>(args.choices + index) = choices;
  });
}

// A thread writes its window's centre, and the three pixels to the right of it and below. Those
// belong to four windows, so nothing is added from two threads.
__global__ void PoolBackwardKernel(MaxPoolArgs args) {
  ForEachWindow(args, [&](int64_t image, const Window& window) {
    Octet gradients[4] = {};
    uint64_t choices[4] = {};
    SB_UNROLL
    for (int other = 0; other < 4; ++other) {
      const int64_t index = window.InPooled(args, image, other / 2, other % 2);
      if (index < 0) continue;
      gradients[other] = Octet::At(args.in, index);
      choices[other] = *reinterpret_cast<const uint64_t*>(args.choices + index);
    }
    SB_UNROLL
    for (int pixel = 0; pixel < 4; ++pixel) {
      float sums[8] = {};
      SB_UNROLL
      for (int other = 0; other < 4; ++other) {
        const int row = 1 + pixel / 2 - other / 2 * 2, column = 1 + pixel % 2 - other % 2 * 2;
        if (row < 0 || column < 0) continue;
        SB_UNROLL
        for (int i = 0; i < 8; ++i) {
          if (static_cast<uint8_t>(choices[other] >> 8 * i) == 3 * row + column)
            sums[i] += gradients[other][i];
        }
      }
      const int64_t index = window.InImage(args, image, pixel / 2, pixel % 2);
      if (index >= 0) Octet::Rounded(sums).StoreAt(args.out, index);
    }
  });
}

}  // namespace

void PoolForward(const MaxPoolArgs& args) {
  Launch(PoolForwardKernel, static_cast<int>(args.images.count) * kBlocksPerImage, kThreads, args);
}

void PoolBackward(const MaxPoolArgs& args) {
  Launch(PoolBackwardKernel, static_cast<int>(args.images.count) * kBlocksPerImage, kThreads, args);
}

}  // namespace springbok::kernels::cuda
