#include <algorithm>
#include <cmath>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/embedding.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::simd::HWY_NAMESPACE {
namespace {

#include "kernels/simd/ops-inl.h"

#include "kernels/math/embedding-inl.h"

void RunEmbeddingForward(const EmbeddingForwardArgs& args) {
  const Lookups lookups = args.lookups;
  const int64_t width = lookups.width;
  for (int64_t i = 0; i < lookups.count; ++i) {
    const int32_t id = lookups.ids[i];
    float* out = args.out + i * width;
    if (HasRow(lookups, id)) {
      const float* row = args.table + id * width;
      ForEachVector(width, [&](auto at) HWY_ATTR { at.Store(out, at.Load(row)); });
    } else {
      const F missing = Splat(MissingRow(lookups, id));
      ForEachVector(width, [&](auto at) HWY_ATTR { at.Store(out, missing); });
    }
  }
}

void RunEmbeddingBackward(const EmbeddingBackwardArgs& args) {
  const Lookups lookups = args.lookups;
  const int64_t width = lookups.width;
  std::fill_n(args.d_table, lookups.vocabulary * width, 0.0F);
  for (int64_t i = 0; i < lookups.count; ++i) {
    if (!HasRow(lookups, lookups.ids[i])) continue;
    const float* d_out = args.d_out + i * width;
    float* sum = args.d_table + lookups.ids[i] * width;
    ForEachVector(width, [&](auto at) HWY_ATTR { at.Store(sum, at.Load(sum) + at.Load(d_out)); });
  }
}

}  // namespace
}  // namespace springbok::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels::simd {

HWY_EXPORT(RunEmbeddingForward);
void EmbeddingForward(const EmbeddingForwardArgs& args) {
  HWY_DYNAMIC_DISPATCH(RunEmbeddingForward)(args);
}

HWY_EXPORT(RunEmbeddingBackward);
void EmbeddingBackward(const EmbeddingBackwardArgs& args) {
  HWY_DYNAMIC_DISPATCH(RunEmbeddingBackward)(args);
}

}  // namespace springbok::kernels::simd
#endif
