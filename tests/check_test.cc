// `springbok check` is worth something only if a fault fails it.
#include "check/check.h"

#include "tests/support/checks.h"

namespace springbok {
namespace {

std::vector<std::string> FailedAmong(const std::vector<Check>& checks, std::string_view part = "") {
  std::vector<std::string> failed;
  for (const Check& check : checks) {
    if (check.name.find(part) != std::string::npos && !check.run().ok())
      failed.push_back(check.name);
  }
  return failed;
}

TEST(CheckTest, AValueGradientThatIsOnePercentOffFailsItsKernelAndTheModels) {
  UseThreads(1);
  kernels::Backend faulty = kernels::SimdBackend();
  faulty.loss = [](const kernels::LossArgs& args) {
    kernels::SimdBackend().loss(args);
    for (int i = 0; i < args.steps * args.columns; ++i) args.d_values[i] *= 1.01F;
  };
  EXPECT_THAT(
      FailedAmong(KernelChecks({.kernels = &faulty})),
      testing::AllOf(testing::SizeIs(3), testing::Each(testing::StartsWith("kernel loss"))));
  EXPECT_THAT(FailedAmong(ModelChecks({.kernels = &faulty}), "mlp"), testing::SizeIs(1));
  EXPECT_THAT(FailedAmong(ModelChecks({}), "mlp"), testing::IsEmpty());
}

TEST(CheckTest, AnInputKernelThatMisreadsItsFramesFailsTheModels) {
  kernels::Backend faulty = kernels::SimdBackend();
  faulty.expand_input = [](const kernels::InputArgs& args) {
    kernels::InputArgs narrow = args;
    narrow.limit = 0.9F;
    kernels::SimdBackend().expand_input(narrow);
  };
  EXPECT_THAT(FailedAmong(ModelChecks({.kernels = &faulty}), "Gaussians"), testing::SizeIs(1));
}

}  // namespace
}  // namespace springbok
