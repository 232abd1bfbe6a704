#include <array>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/input.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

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

HWY_INLINE hn::Vec<Words> PackPair(F low, F high) {
  return hn::OrAnd(hn::ShiftRight<16>(RoundToUpperHalf(low)), RoundToUpperHalf(high),
                   hn::Set(Words(), 0xFFFF0000));
}

HWY_INLINE void StoreRun(F x, float* out, size_t count) { hn::StoreN(x, Floats(), out, count); }

HWY_INLINE void StoreRun(F x, uint16_t* out, size_t count) {
  const auto halves = hn::TruncateTo(Halves(), hn::ShiftRight<16>(RoundToUpperHalf(x)));
  hn::StoreN(halves, Halves(), out, count);
}

HWY_INLINE void StoreFour(F a, F b, F c, F d, float* out) {
  hn::StoreInterleaved4(a, b, c, d, Floats(), out);
}

HWY_INLINE void StoreFour(F a, F b, F c, F d, uint16_t* out) {
  hn::StoreInterleaved2(PackPair(a, b), PackPair(c, d), Words(), reinterpret_cast<uint32_t*>(out));
}

// Atari's case: four grey frames. Returns how many pixels it did.
template <typename In, typename Out>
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
      return Normalize(LoadFrame(frames[k] + i, lanes), mean, scale, limit);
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

template <typename In, typename Out>
void Expand(const InputArgs& args) {
  for (int64_t row = 0; row < args.rows; ++row) {
    const int32_t* stack = args.stacks + row * args.stack;
    Out* out = static_cast<Out*>(args.out) + row * args.pixels * args.stack * args.channels;
    const bool four_grey = args.stack == 4 && args.channels == 1;
    ExpandAny<In>(args, stack, four_grey ? ExpandFourGrey<In>(args, stack, out) : 0, out);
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
