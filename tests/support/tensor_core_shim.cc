// The layouts are those of ldmatrix and of mma.m16n8k16 in NVIDIA's PTX manual.
#include <array>
#include <cmath>
#include <cstring>

#include "tests/support/cuda_shim.h"

namespace {

using Operands = std::array<uint16_t, 12>;

// Gives the operands of each lane of the calling thread's warp. Two sets take turns, because a
// thread may reach its next instruction before the others have read this one's.
const Operands* Exchange(const Operands& own) {
  static std::array<std::array<Operands, 1024>, 2> sets;
  static std::array<unsigned, 1024> turns;
  const unsigned thread = threadIdx.x;
  std::array<Operands, 1024>& set = sets[turns[thread]++ % 2];
  set[thread] = own;
  __syncthreads();
  return &set[thread - thread % 32];
}

float Widened(uint32_t half) { return __uint_as_float(half << 16); }

uint32_t Narrowed(float x) {
  const uint32_t bits = __float_as_uint(x);
  return std::isnan(x) ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

}  // namespace

uint32_t MakePair(float first, float second) { return Narrowed(first) | Narrowed(second) << 16; }

uint32_t ReluOfPair(uint32_t pair) {
  const auto relu = [](uint32_t half) { return Widened(half) <= 0 ? 0 : half; };
  return relu(pair & 0xFFFF) | relu(pair >> 16) << 16;
}

template <bool kTransposed>
void LoadMatrices(const void* row, uint32_t* pairs) {
  Operands own = {};
  std::memcpy(own.data(), row, 16);
  const Operands* rows = Exchange(own);
  const unsigned lane = threadIdx.x % 32;
  for (unsigned matrix = 0; matrix < 4; ++matrix) {
    const auto at = [&](unsigned r, unsigned c) -> uint32_t {
      return kTransposed ? rows[8 * matrix + c][r] : rows[8 * matrix + r][c];
    };
    pairs[matrix] = at(lane / 4, lane % 4 * 2) | at(lane / 4, lane % 4 * 2 + 1) << 16;
  }
}

template void LoadMatrices<false>(const void*, uint32_t*);
template void LoadMatrices<true>(const void*, uint32_t*);

void MultiplyAdd(const uint32_t* a, const uint32_t* b, float* sums) {
  Operands own = {};
  std::memcpy(own.data(), a, 16);
  std::memcpy(&own[8], b, 8);
  const Operands* lanes = Exchange(own);
  const unsigned lane = threadIdx.x % 32;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
    for (unsigned k = 0; k < 16; ++k) {
      sums[i] += Widened(lanes[row % 8 * 4 + k % 8 / 2][k / 8 * 4 + row / 8 * 2 + k % 2]) *
                 Widened(lanes[column * 4 + k % 8 / 2][8 + k / 8 * 2 + k % 2]);
    }
  }
}
