// The inner loop of convolutions and dense layers: a block of a matrix product that stays in
// registers. Its operands are 32-bit words. Each is a pair of bfloat16 numbers, whose two products
// go into one sum, or else one float32. Included inside a Highway target's namespace.

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using Halves = hn::Rebind<uint16_t, Floats>;
using F = hn::Vec<Floats>;
using W = hn::Vec<Words>;

inline constexpr int64_t kLanes = hn::MaxLanes(Floats());
inline constexpr uint32_t kPairOfOnes = 0x3F803F80;

HWY_INLINE W LoadLowHalves(const uint16_t* from, size_t count = kLanes) {
  return hn::PromoteTo(
      Words(), count == kLanes ? hn::LoadU(Halves(), from) : hn::LoadN(Halves(), from, count));
}

HWY_INLINE void StoreRounded(F x, uint16_t* to) {
  const auto rounded = hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, Floats>(), x);
  hn::StoreU(hn::BitCast(Halves(), rounded), Halves(), to);
}

HWY_INLINE void AddTo(float* sums, F x) {
  hn::StoreU(hn::LoadU(Floats(), sums) + x, Floats(), sums);
}

HWY_INLINE W Pair(const uint16_t* low, const uint16_t* high, size_t count = kLanes) {
  return hn::Or(LoadLowHalves(low, count), hn::ShiftLeft<16>(LoadLowHalves(high, count)));
}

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
template <int M, int N, bool kPairs = true, typename Finish>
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
        uint32_t word = 0;
        std::memcpy(&word, a[m] + at, sizeof(word));
#pragma GCC unroll 4
        for (int n = 0; n < N; ++n) {
          const W x = hn::LoadU(Words(), b + n * kLanes);
          const W y = hn::Set(Words(), word);
          F& sum = sums[m * N + n];
          sum = kPairs ? AddPairProducts(x, y, sum)
                       : hn::MulAdd(hn::BitCast(Floats(), x), hn::BitCast(Floats(), y), sum);
        }
      }
      b += walk.b_step;
    }
    at += walk.a_line - walk.steps * walk.a_step;
  }
#pragma GCC unroll 32
  for (int i = 0; i < M * N; ++i) finish(i / N, i % N, sums[i]);
}
