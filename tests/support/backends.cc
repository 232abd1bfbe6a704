#include "tests/support/backends.h"

#include "kernels/simd/kernels.h"

#include <hwy/targets.h>

#include <cmath>

#ifdef SPRINGBOK_CUDA_KERNELS
#include <cuda_runtime.h>
#endif

namespace springbok::kernels {
namespace {

constexpr size_t kGuardBytes = 256;
constexpr char kGuard = 0x5A;

}  // namespace

std::vector<std::string> BackendTest::Names() {
  std::vector<std::string> names = {"CudaShim", "Gpu"};
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

void BackendTest::SetUp() {
  backend_ = GetParam() == "CudaShim" ? &ShimBackend() : &SimdBackend();
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (GetParam() == hwy::TargetName(target)) hwy::SetSupportedTargetsForTest(target);
  }
  if (GetParam() != "Gpu") return;
#ifdef SPRINGBOK_CUDA_KERNELS
  backend_ = &CudaBackend();
  if (int count = 0; cudaGetDeviceCount(&count) == cudaSuccess && count > 0) return;
#endif
  GTEST_SKIP() << "no GPU, or no nvcc in this build";
}

void BackendTest::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
  for (const auto& [memory, size] : allocations_) {
    EXPECT_EQ(std::string(memory.get() + size, kGuardBytes), std::string(kGuardBytes, kGuard))
        << "a kernel wrote past an array of " << size << " bytes";
  }
}

void* BackendTest::Allocate(size_t bytes) {
  std::shared_ptr<char> memory(new char[bytes + kGuardBytes], std::default_delete<char[]>());
#ifdef SPRINGBOK_CUDA_KERNELS
  if (GetParam() == "Gpu") {
    char* managed = nullptr;
    if (cudaMallocManaged(&managed, bytes + kGuardBytes) != cudaSuccess) throw std::bad_alloc();
    memory.reset(managed, cudaFree);
  }
#endif
  std::fill_n(memory.get() + bytes, kGuardBytes, kGuard);
  return allocations_.emplace_back(memory, bytes).first.get();
}

void BackendTest::Synchronize() {
#ifdef SPRINGBOK_CUDA_KERNELS
  if (GetParam() == "Gpu") {
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }
#endif
}

void BackendTest::AddOutputs(LossArgs& args) {
  const size_t rows = static_cast<size_t>(args.steps) * args.columns;
  args.d_logits = Array<float>(rows * args.width, NAN);
  for (float** out :
       {&args.d_values, &args.clipped_rewards, &args.log_rhos, &args.targets, &args.advantages}) {
    *out = Array<float>(rows, NAN);
  }
  args.column_sums = Array<LossSums>(args.columns, {NAN, NAN, NAN});
}

LossSums BackendTest::TotalOf(const LossArgs& args) {
  double policy = 0, baseline = 0, entropy = 0;
  for (const LossSums& column : std::span(args.column_sums, args.columns)) {
    policy += column.policy;
    baseline += column.baseline;
    entropy += column.entropy;
  }
  return {static_cast<float>(policy), static_cast<float>(baseline), static_cast<float>(entropy)};
}

OptimizerArgs BackendTest::NewOptimizer(const OptimizerOptions& options,
                                        const std::vector<float>& weights) {
  const size_t size = weights.size();
  return {.options = options,
          .size = static_cast<int64_t>(size),
          .weights = Copy(weights),
          .mean_square = Array<float>(size, options.initial_mean_square()),
          .mean_gradient = options.uses_mean_gradient() ? Array<float>(size) : nullptr,
          .velocity = options.uses_velocity() ? Array<float>(size) : nullptr,
          .progress = Array<OptimizerProgress>(1),
          .scratch = Array<double>(kOptimizerScratchDoubles, NAN)};
}

double RoundToBfloat16(float x) {
  int exponent = 0;
  const double fraction = std::frexp(x, &exponent);
  return std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
}

testing::AssertionResult AllClose(const float* got, const std::vector<double>& want,
                                  double tolerance) {
  if (want.empty()) return testing::AssertionFailure() << "nothing to compare";
  for (size_t i = 0; i < want.size(); ++i) {
    if (!(std::abs(got[i] - want[i]) <= tolerance * (1 + std::abs(want[i])))) {
      return testing::AssertionFailure()
             << "element " << i << " is " << got[i] << ", not " << want[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace springbok::kernels
