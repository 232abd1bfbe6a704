#pragma once

#include "kernels/residual.h"

namespace springbok {

// What kernels/residual.h describes, from LibTorch's float32 operations on the CPU.
const kernels::ResidualKernels& ReferenceResidualKernels();

}  // namespace springbok
