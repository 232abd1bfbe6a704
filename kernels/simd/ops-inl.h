// The operations of kernels/math/scalar-inl.h, for one Highway target's vectors. Included inside
// that target's namespace, after hwy/contrib/math/math-inl.h.

#undef SB_MATH
#define SB_MATH HWY_INLINE HWY_MAYBE_UNUSED

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using F = hn::Vec<Floats>;

SB_MATH F Splat(float x) { return hn::Set(Floats(), x); }
SB_MATH F Select(hn::Mask<Floats> condition, F yes, F no) {
  return hn::IfThenElse(condition, yes, no);
}
SB_MATH F Magnitude(F x) { return hn::Abs(x); }
SB_MATH F SquareRoot(F x) { return hn::Sqrt(x); }
SB_MATH F Logarithm(F x) { return hn::Log(Floats(), x); }
// These two keep a NaN, which Highway's own versions would turn into a number.
SB_MATH F Exponential(F x) { return Select(hn::IsNaN(x), x, hn::Exp(Floats(), x)); }
SB_MATH F HyperbolicTangent(F x) { return Select(hn::IsNaN(x), x, hn::Tanh(Floats(), x)); }

// `count` neighbouring floats, from `index` on in any array.
template <bool kWhole>
struct Elements {
  int64_t index;
  size_t count;

  HWY_INLINE F Load(const float* array) const {
    return kWhole ? hn::LoadU(Floats(), array + index) : hn::LoadN(Floats(), array + index, count);
  }
  HWY_INLINE void Store(float* array, F value) const {
    if constexpr (kWhole) {
      hn::StoreU(value, Floats(), array + index);
    } else {
      hn::StoreN(value, Floats(), array + index, count);
    }
  }
};

// Calls `visit` with Elements that cover [0, size).
template <typename Visit>
HWY_INLINE void ForEachVector(int64_t size, const Visit& visit) {
  const size_t lanes = hn::Lanes(Floats());
  int64_t i = 0;
  for (; size - i >= static_cast<int64_t>(lanes); i += lanes) visit(Elements<true>{i, lanes});
  if (i < size) visit(Elements<false>{i, static_cast<size_t>(size - i)});
}
