#include "kernels/sampling.h"

#include <numbers>

#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/sampling.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::HWY_NAMESPACE {
namespace {

#include "kernels/simd/ops-inl.h"

#include "kernels/math/gaussian-inl.h"

void RunExponentials(float* numbers, int64_t count) {
  ForEachVector(count, [&](auto at) HWY_ATTR { at.Store(numbers, Exponential(at.Load(numbers))); });
}

void RunLogarithms(float* numbers, int64_t count) {
  ForEachVector(count, [&](auto at) HWY_ATTR {
    const F x = at.Load(numbers);
    at.Store(numbers, Select(hn::IsNaN(x), x, Logarithm(x)));
  });
}

void RunDrawGaussians(const GaussianArgs& args) {
  ForEachVector(args.count, [&](auto at) HWY_ATTR {
    const F radius = SquareRoot(Magnitude(Splat(2) * Logarithm(at.Load(args.radii))));
    const F angle = Splat(2 * std::numbers::pi_v<float>) * at.Load(args.angles);
    const Deviation deviation =
        DeviationOf(at.Load(args.deviation_outputs), args.log_deviation_below);
    const F mean = at.Load(args.means);
    const F value = mean + radius * hn::Cos(Floats(), angle) / deviation.inverse;
    const F z = (value - mean) * deviation.inverse;
    at.Store(args.values, value);
    at.Store(args.log_probs, LogPeak(deviation.log) - Splat(0.5F) * z * z);
  });
}

}  // namespace
}  // namespace springbok::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels {

HWY_EXPORT(RunExponentials);
void Exponentials(std::span<float> numbers) {
  HWY_DYNAMIC_DISPATCH(RunExponentials)(numbers.data(), std::ssize(numbers));
}

HWY_EXPORT(RunLogarithms);
void Logarithms(std::span<float> numbers) {
  HWY_DYNAMIC_DISPATCH(RunLogarithms)(numbers.data(), std::ssize(numbers));
}

HWY_EXPORT(RunDrawGaussians);
void DrawGaussians(const GaussianArgs& args) { HWY_DYNAMIC_DISPATCH(RunDrawGaussians)(args); }

}  // namespace springbok::kernels
#endif
