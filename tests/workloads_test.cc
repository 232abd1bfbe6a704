// At training sizes, every back end agrees with the shim.
#include "check/workloads.h"

#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

class WorkloadsTest : public BackendTest {};

TEST_P(WorkloadsTest, AgreeWithTheShim) {
  static std::vector<std::vector<std::max_align_t>> memory;
  static const std::vector<Workload> kWant = [] {
    std::vector<Workload> all = MakeWorkloads([](size_t bytes) {
      return memory.emplace_back(bytes / sizeof(std::max_align_t) + 1).data();
    });
    for (const Workload& workload : all) workload.run(ShimBackend());
    return all;
  }();
  if (GetParam() == "CudaShim") GTEST_SKIP() << "it is the yardstick here";
  const std::vector<Workload> got = MakeWorkloads([&](size_t bytes) { return Array<char>(bytes); });
  for (size_t i = 0; i < got.size(); ++i) {
    EXPECT_GT(LargestError(got[i], kWant[i]), 1e-2) << got[i].name << " passes without running";
    Run(got[i].run);
    EXPECT_LE(LargestError(got[i], kWant[i]), 1e-4) << got[i].name;
  }
}

SB_TEST_ON_EVERY_BACKEND(WorkloadsTest);

}  // namespace
}  // namespace springbok::kernels
