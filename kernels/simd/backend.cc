#include "kernels/simd/kernels.h"

#include <hwy/targets.h>

namespace springbok::kernels {

const Backend& SimdBackend() {
  static constexpr Backend kBackend = {
      simd::ExpandInput, simd::Loss,         simd::Surrogate,        simd::OptimizerStep,
      simd::LstmForward, simd::LstmBackward, simd::EmbeddingForward, simd::EmbeddingBackward};
  return kBackend;
}

// Better targets have lower bits.
std::string SimdTarget() {
  const int64_t usable = hwy::SupportedTargets() & HWY_TARGETS;
  const int64_t best = usable & -usable;
  return best == HWY_AVX3 ? "AVX-512" : hwy::TargetName(best);
}

void LimitSimdToAvx2() { hwy::DisableTargets(HWY_AVX2 - 1); }

OldestSimd::OldestSimd() { hwy::SetSupportedTargetsForTest(HWY_STATIC_TARGET); }
OldestSimd::~OldestSimd() { hwy::SetSupportedTargetsForTest(0); }

}  // namespace springbok::kernels
