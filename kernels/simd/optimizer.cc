#include <algorithm>
#include <cmath>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/optimizer.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::simd::HWY_NAMESPACE {
namespace {

#include "kernels/simd/ops-inl.h"

#include "kernels/math/basic-inl.h"
#include "kernels/math/optimizer-inl.h"

// Short runs are summed in float32 and their totals in float64, so the error does not grow with
// the model.
double SumOfSquares(const float* values, int64_t size) {
  constexpr int64_t kRun = 2048;
  double total = 0;
  for (int64_t first = 0; first < size; first += kRun) {
    F sum = Splat(0);
    ForEachVector(std::min(kRun, size - first), [&](auto element) HWY_ATTR {
      const F x = element.Load(values + first);
      sum = hn::MulAdd(x, x, sum);
    });
    total += hn::ReduceSum(Floats(), sum);
  }
  return total;
}

void RunOptimizerStep(const OptimizerArgs& shared_args) {
  const OptimizerArgs args = shared_args;  // A local copy cannot alias the arrays.
  BeginStep(SumOfSquares(args.gradients, args.size), args);
  if (!TakesStep(args)) return;
  const StepFactors factors = Factors(args);
  ForEachVector(args.size, [&](auto element) HWY_ATTR { UpdateWeight(args, factors, element); });
}

}  // namespace
}  // namespace springbok::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels::simd {

HWY_EXPORT(RunOptimizerStep);
void OptimizerStep(const OptimizerArgs& args) { HWY_DYNAMIC_DISPATCH(RunOptimizerStep)(args); }

}  // namespace springbok::kernels::simd
#endif
