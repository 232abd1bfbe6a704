#include "gpu/module.h"

#include "gpu/nccl.h"
#include "kernels/cuda/runtime.h"

namespace springbok::gpu {
namespace {

std::string CudaVersion(int number) {
  return std::to_string(number / 1000) + "." + std::to_string(number % 1000 / 10);
}

std::string Problem() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "there is no NVIDIA driver";
  if (driver / 1000 < CUDART_VERSION / 1000) {
    return "the NVIDIA driver is for CUDA " + CudaVersion(driver) +
           ", and this build needs one for " + std::to_string(CUDART_VERSION / 1000) + ".0";
  }
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  return error == cudaSuccess ? "" : cudaGetErrorString(error);
}

std::string DescribeGpu(int gpu) {
  cudaDeviceProp card = {};
  int driver = 0;
  kernels::cuda::Check(cudaGetDeviceProperties(&card, gpu));
  kernels::cuda::Check(cudaDriverGetVersion(&driver));
  return std::string(card.name) + ", compute capability " + std::to_string(card.major) + "." +
         std::to_string(card.minor) + ", " + std::to_string(card.totalGlobalMem >> 30) +
         " GiB, driver for CUDA " + CudaVersion(driver);
}

#ifdef SPRINGBOK_NCCL
constexpr auto kMakeReducer = MakeNcclReducer;
#else
constexpr auto kMakeReducer = nullptr;
#endif

}  // namespace
}  // namespace springbok::gpu

const springbok::gpu::Module* springbok_gpu_module(void* (*current_stream)()) {
  using springbok::gpu::Module;
  springbok::kernels::cuda::stream_source = current_stream;
  static const Module kModule = {&springbok::kernels::CudaBackend(), springbok::gpu::Problem,
                                 springbok::gpu::DescribeGpu, springbok::gpu::MakeRecorder,
                                 springbok::gpu::kMakeReducer};
  return &kModule;
}
