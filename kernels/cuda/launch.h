// With tensor_cores.h, the only part of the CUDA back end that is not plain C++. The tests replace
// both with a shim, and so run the same kernels on the CPU.
#pragma once

#ifdef SPRINGBOK_CUDA_SHIM
#include SPRINGBOK_CUDA_SHIM
#else
#include "kernels/cuda/runtime.h"

// An array stays in registers only if the loops over it are unrolled.
#define SB_UNROLL _Pragma("unroll")

namespace springbok::kernels::cuda {

template <typename Args>
void Launch(void (*kernel)(Args), int blocks, int threads, Args args) {
  void* arguments[] = {&args};
  Check(cudaLaunchKernel(kernel, blocks, threads, arguments, 0, CurrentStream()));
}

}  // namespace springbok::kernels::cuda
#endif
