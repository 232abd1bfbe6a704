// The layers of the deep model's residual stacks, for a GPU's tensor cores. They have so few
// channels that memory bounds them, so each kernel also does what comes before and after it.
#pragma once

#include <cstdint>

namespace springbok::kernels {

// Arrays of images are [count][height][width][channels] in bfloat16, and aligned to 16 bytes.
struct Images {
  int64_t count = 0;
  int height = 0;
  int width = 0;
};

// A convolution of 3 x 3 pixels, with a stride of 1 and a border of zeros.
struct Conv3x3Input {
  Images images;
  int in_channels = 0;
  int out_channels = 0;
  const uint16_t* in = nullptr;
  bool relu = false;  // Is applied to `in` as it is read.
};

// The kernels read channels in groups of eight, and one, two or four of those.
constexpr int ChannelGroups(int channels) { return channels <= 8 ? 1 : channels <= 16 ? 2 : 4; }
// How many such groups a block can hold from the rows above and below its own pixels.
inline constexpr int kConv3x3MarginGroups = 768;

constexpr bool Conv3x3Takes(int width, int in_channels, int out_channels) {
  return in_channels <= 32 && (out_channels == 16 || out_channels == 32) &&
         2 * (width + 1) * ChannelGroups(in_channels) <= kConv3x3MarginGroups;
}

// The steps after the sum are taken in the order of the fields, in float32. Each may be left out.
struct Conv3x3Args {
  Conv3x3Input input;
  const uint16_t* weights = nullptr;  // [out][3][3][in]
  // Takes them as [in][3][3][out] and mirrored, and so finds the gradient of their layer's input.
  bool transposed = false;
  const float* bias = nullptr;
  const uint16_t* gate = nullptr;  // The result is 0 wherever this is not above 0.
  const uint16_t* skip = nullptr;  // Is added.
  bool relu = false;
  uint16_t* out = nullptr;
};

inline constexpr int kConv3x3PartialSums = 264;

struct Conv3x3GradientArgs {
  Conv3x3Input input;
  const uint16_t* d_out = nullptr;
  float* d_weights = nullptr;  // [out][3][3][in]
  float* d_bias = nullptr;
  float* scratch = nullptr;  // [kConv3x3PartialSums][out][9 * in + 1]
};

// The largest of 3 x 3 pixels, at a stride of 2 and with a border of 1. Of equals the first counts.
struct MaxPoolArgs {
  Images images;     // The larger ones. The pooled ones are half as large, rounded up.
  int channels = 0;  // A multiple of 8.
  // The forward pass reads the images and writes the pooled ones. The backward pass reads the
  // gradient of the pooled ones and writes that of the images.
  const uint16_t* in = nullptr;
  uint16_t* out = nullptr;
  // For each pooled value, which of the nine it was. The forward pass writes them unless null.
  uint8_t* choices = nullptr;
};

struct ResidualKernels {
  void (*convolve)(const Conv3x3Args&);
  void (*convolution_gradients)(const Conv3x3GradientArgs&);
  void (*pool_forward)(const MaxPoolArgs&);
  void (*pool_backward)(const MaxPoolArgs&);
};

}  // namespace springbok::kernels
