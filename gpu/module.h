// What the program takes from libspringbok_gpu.so. Only that module links CUDA and NCCL, so one
// build runs on a LibTorch with CUDA and on one without.
#pragma once

#include <memory>
#include <string>

#include "gpu/recorder.h"
#include "gpu/reducer.h"
#include "kernels/backend.h"

namespace springbok::gpu {

struct Module {
  const kernels::Backend* kernels;
  // Why the kernels cannot run on this machine, as with too old a driver. Empty if they can.
  std::string (*problem)();
  // For example "NVIDIA H100, compute capability 9.0, 79 GiB, driver for CUDA 13.0".
  std::string (*describe)(int gpu);
  std::unique_ptr<Recorder> (*make_recorder)();
  // Null in a build without NCCL.
  std::unique_ptr<Reducer> (*make_reducer)(int gpu);
};

}  // namespace springbok::gpu

// `current_stream` gives the calling thread's cudaStream_t, on which all work is then queued.
extern "C" [[gnu::visibility("default")]] const springbok::gpu::Module* springbok_gpu_module(
    void* (*current_stream)());
