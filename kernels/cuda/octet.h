// Neighbouring bfloat16 values that are moved with one instruction.
#pragma once

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/tensor_cores.h"

namespace springbok::kernels::cuda {

template <int kCount>
struct alignas(2 * kCount) Values {
  uint32_t pairs[kCount / 2];

  __device__ static Values Rounded(const float* floats) {
    Values values;
    SB_UNROLL
    for (int i = 0; i < kCount; i += 2) values.pairs[i / 2] = MakePair(floats[i], floats[i + 1]);
    return values;
  }
  __device__ static Values At(const uint16_t* array, int64_t index) {
    return *reinterpret_cast<const Values*>(array + index);
  }
  __device__ void StoreAt(uint16_t* array, int64_t index) const {
    *reinterpret_cast<Values*>(array + index) = *this;
  }
  __device__ float operator[](int i) const {
    return __uint_as_float(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xFFFF0000);
  }
};

using Quartet = Values<4>;
using Octet = Values<8>;

}  // namespace springbok::kernels::cuda
