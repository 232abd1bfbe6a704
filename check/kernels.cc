#include <memory>

#include "absl/strings/str_format.h"
#include "check/check.h"
#include "check/workloads.h"
#include "model/staging.h"

namespace springbok {
namespace {

constexpr double kKernelTolerance = 1e-4;

// Two equal sets of workloads, one for each back end. A GPU can read and write pinned memory, so
// they need no copying.
struct KernelPairs {
  explicit KernelPairs(const Compute& compute) {
    const auto allocate = [&](size_t bytes) {
      const auto size = static_cast<int64_t>(bytes);
      return memory.emplace_back(HostTensor(compute, {size}, at::kByte).zero_()).data_ptr();
    };
    tried = kernels::MakeWorkloads(allocate);
    reference = kernels::MakeWorkloads(allocate);
  }

  std::vector<at::Tensor> memory;
  std::vector<kernels::Workload> tried;
  std::vector<kernels::Workload> reference;
};

absl::StatusOr<std::string> CompareKernel(const Compute& compute, const kernels::Workload& tried,
                                          const kernels::Workload& reference) {
  tried.run(*compute.kernels);
  AwaitQueuedWork(compute);
  std::optional<kernels::OldestSimd> oldest;
  if (!compute.cuda) oldest.emplace();
  reference.run(kernels::SimdBackend());
  const double error = kernels::LargestError(tried, reference);
  std::string words = absl::StrFormat("differs from %s by %.1e", kernels::SimdTarget(), error);
  if (error <= kKernelTolerance) return words;
  return Failure(words, ", and may by ", kKernelTolerance);
}

}  // namespace

std::vector<Check> KernelChecks(const Compute& compute) {
  const auto pairs = std::make_shared<KernelPairs>(compute);
  std::vector<Check> checks;
  checks.reserve(pairs->tried.size());
  for (size_t i = 0; i < pairs->tried.size(); ++i) {
    checks.push_back({"kernel " + pairs->tried[i].name, [=] {
                        return CompareKernel(compute, pairs->tried[i], pairs->reference[i]);
                      }});
  }
  return checks;
}

}  // namespace springbok
