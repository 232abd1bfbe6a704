#pragma once

#include <torch/csrc/jit/api/module.h>

#include <string>

namespace springbok {

// Loads a TorchScript module so that it can be trained on `device`, wherever it was saved:
// - Tensors that its code makes or moves go to that device. Tracing records the device of its day.
// - Recurrent layers keep what cuDNN's backward pass needs, also in eval mode. They drop nothing.
torch::jit::Module OpenForDevice(const std::string& bytes, at::Device device);

}  // namespace springbok
