// The inner loop of all three passes of a convolution: a block of a matrix product that stays in
// registers. Its operands are pairs of bfloat16 numbers, one pair to a 32-bit word, and the
// products of both halves go into one sum. Included inside a Highway target's namespace.

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using F = hn::Vec<Floats>;
using W = hn::Vec<Words>;

inline constexpr int64_t kLanes = hn::MaxLanes(Floats());

HWY_INLINE F AddPairProducts(W a, W b, F sum) {
  const hn::Repartition<hwy::bfloat16_t, Floats> pairs;
  F other = hn::Zero(Floats());
  sum = hn::ReorderWidenMulAccumulate(Floats(), hn::BitCast(pairs, a), hn::BitCast(pairs, b), sum,
                                      other);
  return hn::RearrangeToOddPlusEven(sum, other);
}

// The terms of the sums: `lines` runs of `steps` each.
struct Walk {
  int64_t lines;
  int64_t steps;
  int64_t a_line;  // Elements of a from one run's start to the next.
  int64_t a_step;  // Elements of a from one term to the next.
  int64_t b_step;  // Words of b from one term to the next. Its runs follow one another.
};

// Multiplies M rows, which start at `a`, by N vectors of columns, and calls finish(m, n, sums).
template <int M, int N, typename Finish>
HWY_INLINE void MultiplyTile(const std::array<const uint16_t*, M>& a, const uint32_t* b,
                             const Walk walk, const Finish& finish) {
  std::array<F, size_t{M} * N> sums;
#pragma GCC unroll 32
  for (int i = 0; i < M * N; ++i) sums[i] = hn::Zero(Floats());
  int64_t at = 0;
  for (int64_t line = 0; line < walk.lines; ++line) {
    for (const int64_t end = at + walk.steps * walk.a_step; at != end; at += walk.a_step) {
#pragma GCC unroll 32
      for (int m = 0; m < M; ++m) {
        uint32_t pair = 0;
        std::memcpy(&pair, a[m] + at, sizeof(pair));
#pragma GCC unroll 4
        for (int n = 0; n < N; ++n) {
          sums[m * N + n] = AddPairProducts(hn::LoadU(Words(), b + n * kLanes),
                                            hn::Set(Words(), pair), sums[m * N + n]);
        }
      }
      b += walk.b_step;
    }
    at += walk.a_line - walk.steps * walk.a_step;
  }
#pragma GCC unroll 32
  for (int i = 0; i < M * N; ++i) finish(i / N, i % N, sums[i]);
}
