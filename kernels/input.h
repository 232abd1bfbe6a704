// Frames to network input: rebuilds each stack and normalises it.
#pragma once

#include <cstdint>

namespace springbok::kernels {

// out[row][pixel][k][channel] = clamp((frame - mean) * scale, -limit, limit), where `frame` is
// frames[stacks[row][k]][pixel][channel]. That is channels-last, oldest frame first.
struct InputArgs {
  int64_t rows = 0;
  int pixels = 0;
  int channels = 1;
  int stack = 1;
  const void* frames = nullptr;
  bool float_frames = false;  // float32 rather than uint8.
  const int32_t* stacks = nullptr;
  const float* mean = nullptr;   // [pixel][channel]
  const float* scale = nullptr;  // [pixel][channel]
  float limit = 0;
  void* out = nullptr;
  bool bfloat16_out = false;  // Rounded to nearest even, rather than float32.
};

}  // namespace springbok::kernels
