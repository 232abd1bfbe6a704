#include "kernels/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/lstm.cc"
#include <hwy/foreach_target.h>  // Includes this file once for each target.

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace springbok::kernels::simd::HWY_NAMESPACE {
namespace {

#include "kernels/simd/ops-inl.h"

#include "kernels/math/basic-inl.h"
#include "kernels/math/lstm-inl.h"

void RunLstmForward(const LstmForwardArgs& args) {
  for (int row = 0; row < args.rows; ++row) {
    ForEachVector(args.units, [&](auto unit) HWY_ATTR { LstmUnitForward(args, row, unit); });
  }
}

void RunLstmBackward(const LstmBackwardArgs& args) {
  for (int row = 0; row < args.rows; ++row) {
    ForEachVector(args.units, [&](auto unit) HWY_ATTR { LstmUnitBackward(args, row, unit); });
  }
}

}  // namespace
}  // namespace springbok::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace springbok::kernels::simd {

HWY_EXPORT(RunLstmForward);
void LstmForward(const LstmForwardArgs& args) { HWY_DYNAMIC_DISPATCH(RunLstmForward)(args); }

HWY_EXPORT(RunLstmBackward);
void LstmBackward(const LstmBackwardArgs& args) { HWY_DYNAMIC_DISPATCH(RunLstmBackward)(args); }

}  // namespace springbok::kernels::simd
#endif
