#include "kernels/cuda/kernels.h"

namespace springbok::kernels {

const Backend& CudaBackend() {
  static constexpr Backend kBackend = {
      cuda::ExpandInput, cuda::Loss,         cuda::Surrogate,        cuda::OptimizerStep,
      cuda::LstmForward, cuda::LstmBackward, cuda::EmbeddingForward, cuda::EmbeddingBackward};
  return kBackend;
}

}  // namespace springbok::kernels
