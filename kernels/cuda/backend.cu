#include "kernels/cuda/kernels.h"

namespace springbok::kernels {

const Backend& CudaBackend() {
  static constexpr ResidualKernels kResidual = {cuda::Convolve, cuda::ConvolutionGradients,
                                                cuda::PoolForward, cuda::PoolBackward};
  static constexpr Backend kBackend = {
      cuda::ExpandInput, cuda::Loss,         cuda::Surrogate,        cuda::OptimizerStep,
      cuda::LstmForward, cuda::LstmBackward, cuda::EmbeddingForward, cuda::EmbeddingBackward,
      &kResidual};
  return kBackend;
}

}  // namespace springbok::kernels
