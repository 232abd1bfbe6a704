#include <cmath>

#include "common/random.h"
#include "tests/support/backends.h"

namespace springbok::kernels {
namespace {

class OptimizerTest : public BackendTest {
 protected:
  void Step(OptimizerArgs& args, const std::vector<float>& gradients, float learning_rate) {
    args.gradients = Copy(gradients);
    args.learning_rate = Array(1, learning_rate);
    Run(&Backend::optimizer_step, args);
  }
};

TEST_P(OptimizerTest, TheTwoRmsPropsTakeTheirOwnFirstSteps) {
  OptimizerArgs tensorflow = NewOptimizer({Optimizer::kRmsProp, 0.99F, 0, 0.01F}, {0});
  Step(tensorflow, {0.1F}, 6e-4F);
  EXPECT_NEAR(tensorflow.weights[0], -5.9997e-5, 1e-9);
  OptimizerArgs torch = NewOptimizer({Optimizer::kRmsPropTorch, 0.99F, 0, 0.01F}, {0});
  Step(torch, {0.1F}, 6e-4F);
  EXPECT_NEAR(torch.weights[0], -3e-3, 1e-8);
}

// Longer than one pass of the CUDA grid that sums the squares, and no multiple of anything.
TEST_P(OptimizerTest, ClipsALongGradientByItsGlobalNorm) {
  Random random(1);
  std::vector<float> gradients(140'003);
  double squares = 0;
  for (float& g : gradients) {
    g = static_cast<float>(random.Uniform() - 0.5);
    squares += static_cast<double>(g) * g;
  }
  std::vector<double> want;
  for (const float g : gradients) {
    const double clipped = g * 40 / std::sqrt(squares);
    want.push_back(1 - 0.5 * clipped / std::sqrt(0.9 + 0.1 * clipped * clipped + 0.01));
  }
  OptimizerArgs args =
      NewOptimizer({Optimizer::kRmsProp, 0.9F, 0, 0.01F, 40}, std::vector<float>(want.size(), 1));
  Step(args, gradients, 0.5F);
  EXPECT_TRUE(AllClose(&args.progress->grad_norm, {std::sqrt(squares)}, 1e-6));
  EXPECT_TRUE(AllClose(args.weights, want, 1e-6));
}

TEST_P(OptimizerTest, AGradientThatIsNotFiniteChangesNothing) {
  OptimizerArgs args = NewOptimizer({Optimizer::kAdam, 0.999F, 0.9F, 1e-8F, 40}, {1, 1, 1});
  for (const float bad : {NAN, INFINITY, 1e30F}) {
    Step(args, {1, 1, bad}, 0.1F);
    EXPECT_FALSE(std::isfinite(args.progress->grad_norm));
  }
  // Adam's first step is the learning rate only if its state and count are still fresh.
  Step(args, {1, -2, 3}, 0.1F);
  EXPECT_EQ(args.progress->steps, 1);
  EXPECT_TRUE(AllClose(args.weights, {0.9, 1.1, 0.9}, 1e-6));
}

TEST_P(OptimizerTest, AHaltedStepChangesNothing) {
  OptimizerArgs args = NewOptimizer({Optimizer::kAdam, 0.999F, 0.9F, 1e-8F, 40}, {1, 1, 1});
  bool* halted = Array<bool>(1, true);
  args.halted = halted;
  Step(args, {5, 5, 5}, 0.1F);
  *halted = false;
  Step(args, {1, -2, 3}, 0.1F);
  EXPECT_EQ(args.progress->steps, 1);
  EXPECT_TRUE(AllClose(args.weights, {0.9, 1.1, 0.9}, 1e-6));
}

TEST_P(OptimizerTest, ASteadyGradientKeepsCenteredRmsPropFinite) {
  OptimizerArgs args = NewOptimizer({Optimizer::kRmsPropCentered, 0.5F, 0, 1e-10F}, {0, 0, 0});
  for (int i = 0; i < 40; ++i) Step(args, {1234.567F, 0.3F, 77.7F}, 1e-6F);
  for (int i = 0; i < 3; ++i) EXPECT_LT(args.weights[i], 0);
}

SB_TEST_ON_EVERY_BACKEND(OptimizerTest);

}  // namespace
}  // namespace springbok::kernels
