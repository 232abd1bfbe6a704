#include "kernels/cuda/kernels.h"

namespace springbok::kernels::cuda {
namespace {

#include "kernels/math/optimizer-inl.h"

struct NormArgs {
  OptimizerArgs step;
  int blocks;
};

// Sums the gradient's squares. Each thread adds few enough for float32, which is far faster than
// float64 on most cards.
__global__ void SquaresKernel(OptimizerArgs args) {
  float sum = 0;
  for (int64_t i = FirstItem(); i < args.size; i += GridStride()) {
    sum += args.gradients[i] * args.gradients[i];
  }
  const double total = BlockSum<double>(sum);
  if (threadIdx.x == 0) args.scratch[blockIdx.x] = total;
}

// Runs as one block. Finishes the gradient's norm, and leaves the step's factors in the scratch.
__global__ void NormKernel(NormArgs args) {
  double sum = 0;
  for (int64_t i = FirstItem(); i < args.blocks; i += GridStride()) sum += args.step.scratch[i];
  sum = BlockSum(sum);
  if (threadIdx.x != 0) return;
  BeginStep(sum, args.step);
  const StepFactors factors = Factors(args.step);
  args.step.scratch[0] = factors.gradient_scale;
  args.step.scratch[1] = factors.mean_correction;
  args.step.scratch[2] = factors.square_correction;
}

__global__ void UpdateKernel(OptimizerArgs args) {
  if (!TakesStep(args)) return;
  const StepFactors factors = {*args.learning_rate, static_cast<float>(args.scratch[0]),
                               static_cast<float>(args.scratch[1]),
                               static_cast<float>(args.scratch[2])};
  for (int64_t i = FirstItem(); i < args.size; i += GridStride()) {
    UpdateWeight(args, factors, Element{i});
  }
}

}  // namespace

void OptimizerStep(const OptimizerArgs& args) {
  const int blocks = BlocksFor(args.size, kOptimizerScratchDoubles);
  Launch(SquaresKernel, blocks, kThreads, args);
  Launch(NormKernel, 1, kThreads, NormArgs{args, blocks});
  Launch(UpdateKernel, BlocksFor(args.size), kThreads, args);
}

}  // namespace springbok::kernels::cuda
