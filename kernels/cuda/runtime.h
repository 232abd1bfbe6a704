// Our use of the CUDA runtime.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

namespace springbok::kernels::cuda {

// Gives the calling thread's stream. Set once, before any launch; until then, the default stream.
inline void* (*stream_source)() = []() -> void* { return nullptr; };

inline cudaStream_t CurrentStream() { return static_cast<cudaStream_t>(stream_source()); }

inline void Check(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error(std::string("CUDA failed: ") + cudaGetErrorString(error));
}

}  // namespace springbok::kernels::cuda
