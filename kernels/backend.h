// The kernels, behind one table for each kind of processor.
#pragma once

#include <string>

#include "kernels/embedding.h"
#include "kernels/input.h"
#include "kernels/loss.h"
#include "kernels/lstm.h"
#include "kernels/optimizer.h"
#include "kernels/residual.h"
#include "kernels/surrogate.h"

namespace springbok::kernels {

// Every pointer in the arguments is memory of the back end's device. The SIMD kernels run on the
// calling thread. The CUDA kernels are queued on its current stream, never wait for it, and throw
// std::runtime_error if the launch fails. A result depends on its arguments alone.
struct Backend {
  void (*expand_input)(const InputArgs&);
  void (*loss)(const LossArgs&);
  void (*surrogate)(const SurrogateArgs&);
  void (*optimizer_step)(const OptimizerArgs&);
  void (*lstm_forward)(const LstmForwardArgs&);
  void (*lstm_backward)(const LstmBackwardArgs&);
  void (*embedding_forward)(const EmbeddingForwardArgs&);
  void (*embedding_backward)(const EmbeddingBackwardArgs&);
  const ResidualKernels* residual = nullptr;  // A processor has convolution.h instead.
};

const Backend& SimdBackend();
// The instruction set that the SIMD kernels use on this processor, such as "AVX2".
std::string SimdTarget();
// From now on, all Highway code in this program uses at most AVX2.
void LimitSimdToAvx2();
// While this lives, all Highway code uses the oldest instruction set that it was compiled for. No
// other thread may be running Highway code.
class OldestSimd {
 public:
  OldestSimd();
  OldestSimd(const OldestSimd&) = delete;
  OldestSimd& operator=(const OldestSimd&) = delete;
  ~OldestSimd();
};

// Defined only in programs that link springbok_cuda.
const Backend& CudaBackend();

}  // namespace springbok::kernels
