// The shipped CUDA sources, compiled as C++ under other names so that both can be in one program.
#define SPRINGBOK_CUDA_SHIM "tests/support/cuda_shim.h"
#define cuda cuda_shim
#define CudaBackend ShimBackend

// NOLINTBEGIN(bugprone-suspicious-include)
#include "kernels/cuda/backend.cu"
#include "kernels/cuda/conv3x3.cu"
#include "kernels/cuda/embedding.cu"
#include "kernels/cuda/input.cu"
#include "kernels/cuda/loss.cu"
#include "kernels/cuda/lstm.cu"
#include "kernels/cuda/optimizer.cu"
#include "kernels/cuda/pool.cu"
// NOLINTEND(bugprone-suspicious-include)
