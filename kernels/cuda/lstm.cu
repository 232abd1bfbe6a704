#include "kernels/cuda/kernels.h"

namespace springbok::kernels::cuda {
namespace {

#include "kernels/math/lstm-inl.h"

__global__ void LstmForwardKernel(LstmForwardArgs args) {
  for (int64_t unit = threadIdx.x; unit < args.units; unit += blockDim.x) {
    LstmUnitForward(args, blockIdx.x, Element{unit});
  }
}

__global__ void LstmBackwardKernel(LstmBackwardArgs args) {
  for (int64_t unit = threadIdx.x; unit < args.units; unit += blockDim.x) {
    LstmUnitBackward(args, blockIdx.x, Element{unit});
  }
}

}  // namespace

void LstmForward(const LstmForwardArgs& args) {
  Launch(LstmForwardKernel, args.rows, kThreads, args);
}

void LstmBackward(const LstmBackwardArgs& args) {
  Launch(LstmBackwardKernel, args.rows, kThreads, args);
}

}  // namespace springbok::kernels::cuda
