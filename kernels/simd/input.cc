#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/simd/kernels.h"

// This kernel is also compiled for the first target that can round to bfloat16 by itself.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_SPR | HWY_AVX10_2)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/input.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::simd::HWY_NAMESPACE {
namespace {

#include "kernels/simd/ops-inl.h"

#include "kernels/math/basic-inl.h"

using Words = hn::RebindToUnsigned<Floats>;
using Halves = hn::Rebind<uint16_t, Floats>;

HWY_INLINE F LoadFrame(const float* frame, size_t count) {
  return hn::LoadN(Floats(), frame, count);
}

HWY_INLINE F LoadFrame(const uint8_t* frame, size_t count) {
  const hn::Rebind<uint8_t, Floats> bytes;
  const auto loaded =
      count == hn::Lanes(bytes) ? hn::LoadU(bytes, frame) : hn::LoadN(bytes, frame, count);
  return hn::ConvertTo(Floats(), hn::PromoteTo(Ints(), loaded));
}

// Leaves the nearest bfloat16 in the upper half of each word.
HWY_INLINE hn::Vec<Words> RoundToUpperHalf(F x) {
  const auto bits = hn::BitCast(Words(), x);
  return bits + hn::Set(Words(), 0x7FFF) + hn::And(hn::ShiftRight<16>(bits), hn::Set(Words(), 1));
}

HWY_INLINE void StoreRun(F x, float* out, size_t count) { hn::StoreN(x, Floats(), out, count); }

HWY_INLINE void StoreRun(F x, uint16_t* out, size_t count) {
  const auto halves = hn::TruncateTo(Halves(), hn::ShiftRight<16>(RoundToUpperHalf(x)));
  hn::StoreN(halves, Halves(), out, count);
}

HWY_INLINE void StoreFour(F a, F b, F c, F d, float* out) {
  hn::StoreInterleaved4(a, b, c, d, Floats(), out);
}

#if HWY_TARGET == HWY_AVX3_ZEN4
HWY_INLINE void StoreFour(F a, F b, F c, F d, uint16_t* out) {
  const hn::Repartition<uint16_t, Floats> halves;
  const auto rounded = [&](F low, F high) HWY_ATTR {
    return hn::BitCast(halves,
                       hn::OrderedDemote2To(hn::Repartition<hwy::bfloat16_t, Floats>(), low, high));
  };
  const auto first = rounded(a, b), second = rounded(c, d);
  // Lane i takes pixel i / 4 of frame i % 4, and each frame has 16.
  const auto lane = hn::Iota(halves, 0);
  const auto source = hn::ShiftLeft<4>(hn::And(lane, hn::Set(halves, 3))) + hn::ShiftRight<2>(lane);
  for (int64_t part = 0; part < 2; ++part) {
    const auto order = hn::IndicesFromVec(halves, source + hn::Set(halves, 8 * part));
    hn::StoreU(hn::TwoTablesLookupLanes(first, second, order), halves, out + 32 * part);
  }
}
#else
HWY_INLINE hn::Vec<Words> PackPair(F low, F high) {
  return hn::OrAnd(hn::ShiftRight<16>(RoundToUpperHalf(low)), RoundToUpperHalf(high),
                   hn::Set(Words(), 0xFFFF0000));
}

HWY_INLINE void StoreFour(F a, F b, F c, F d, uint16_t* out) {
  hn::StoreInterleaved2(PackPair(a, b), PackPair(c, d), Words(), reinterpret_cast<uint32_t*>(out));
}
#endif

// Atari's case: four grey frames. Returns how many pixels it did.
template <typename In, bool kLimited, typename Out>
int64_t ExpandFourGrey(const InputArgs& args, const int32_t* stack, Out* out) {
  const int64_t lanes = hn::Lanes(Floats());
  const int64_t pixels = args.pixels;
  const float* means = args.mean;
  const float* scales = args.scale;
  const float limit = args.limit;
  std::array<const In*, 4> frames;
  for (int k = 0; k < 4; ++k) frames[k] = static_cast<const In*>(args.frames) + stack[k] * pixels;
  int64_t i = 0;
  for (; i + lanes <= pixels; i += lanes) {
    const F mean = hn::LoadU(Floats(), means + i);
    const F scale = hn::LoadU(Floats(), scales + i);
    const auto at = [&](int k) HWY_ATTR {
      const F x = LoadFrame(frames[k] + i, lanes);
      return kLimited ? Normalize(x, mean, scale, limit) : (x - mean) * scale;
    };
    StoreFour(at(0), at(1), at(2), at(3), out + 4 * i);
  }
  return i;
}

// Any stack and channels, from element `first` of each frame on.
template <typename In, typename Out>
void ExpandAny(const InputArgs& args, const int32_t* stack, int64_t first, Out* out) {
  const int64_t size = int64_t{args.pixels} * args.channels;
  for (int k = 0; k < args.stack; ++k) {
    const In* frame = static_cast<const In*>(args.frames) + stack[k] * size;
    ForEachVector(size - first, [&](auto at) HWY_ATTR {
      const int64_t start = first + at.index;
      const F x = Normalize(LoadFrame(frame + start, at.count), at.Load(args.mean + first),
                            at.Load(args.scale + first), args.limit);
      if (args.stack == 1) return StoreRun(x, out + start, at.count);
      std::array<Out, hn::MaxLanes(Floats())> run;
      StoreRun(x, run.data(), run.size());
      for (size_t lane = 0; lane < at.count; ++lane) {
        const int64_t i = start + lane;
        out[(i / args.channels * args.stack + k) * args.channels + i % args.channels] = run[lane];
      }
    });
  }
}

// Frames of one vector or less, not stacked. Those of neighbouring rows lie far apart, and many
// loads must be under way at once.
template <typename In, typename Out>
void ExpandShort(const InputArgs args, size_t size) {
  constexpr int64_t kRowsAhead = 32;
  const auto* frames = static_cast<const In*>(args.frames);
  const F mean = hn::LoadN(Floats(), args.mean, size);
  const F scale = hn::LoadN(Floats(), args.scale, size);
  for (int64_t row = 0; row < args.rows; ++row) {
    hwy::Prefetch(frames + args.stacks[std::min(row + kRowsAhead, args.rows - 1)] * size);
    StoreRun(Normalize(LoadFrame(frames + args.stacks[row] * size, size), mean, scale, args.limit),
             static_cast<Out*>(args.out) + row * size, size);
  }
}

template <typename In, typename Out>
void Expand(const InputArgs& args) {
  const size_t size = static_cast<size_t>(args.pixels) * args.channels;
  if (args.stack == 1 && size <= hn::Lanes(Floats())) return ExpandShort<In, Out>(args, size);
  for (int64_t row = 0; row < args.rows; ++row) {
    const int32_t* stack = args.stacks + row * args.stack;
    Out* out = static_cast<Out*>(args.out) + row * args.pixels * args.stack * args.channels;
    int64_t done = 0;
    if (args.stack == 4 && args.channels == 1) {
      done = std::isinf(args.limit) ? ExpandFourGrey<In, false>(args, stack, out)
                                    : ExpandFourGrey<In, true>(args, stack, out);
    }
    ExpandAny<In>(args, stack, done, out);
  }
}

void RunExpandInput(const InputArgs& args) {
  if (args.float_frames) {
    args.bfloat16_out ? Expand<float, uint16_t>(args) : Expand<float, float>(args);
  } else {
    args.bfloat16_out ? Expand<uint8_t, uint16_t>(args) : Expand<uint8_t, float>(args);
  }
}

}  // namespace
}  // namespace springbok::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels::simd {

HWY_EXPORT(RunExpandInput);
void ExpandInput(const InputArgs& args) { HWY_DYNAMIC_DISPATCH(RunExpandInput)(args); }

}  // namespace springbok::kernels::simd
#endif
