#pragma once

#include "common/status.h"
#include "gpu/module.h"

namespace springbok {

// Whether this process has an NVIDIA driver, and has not been told to use no GPU.
bool MayHaveGpu();

// Loads LibTorch's CUDA library and our module, once. It needs no GPU. LibTorch looks for CUDA only
// once, so where there may be a GPU this must come before any other use of LibTorch. An error says
// what is missing.
absl::StatusOr<const gpu::Module*> LoadGpuModule();

}  // namespace springbok
