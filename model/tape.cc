#include "model/tape.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

namespace springbok {

void Tape::Begin(bool training) {
  training_ = training;
  if (!training) return;
  leaves_.clear();
  indices_.clear();
}

at::Tensor Tape::Use(int index, at::ScalarType type) {
  return Record(parameters_.Weight(index).to(type), index);
}

void Tape::UseThrough(const at::Tensor& leaf, int index) {
  const at::Tensor& weight = parameters_.Weight(index);
  // The leaf gets a storage that covers only this parameter, not a view of the flat buffer. cuDNN
  // may take what follows a recurrent layer's weights in their storage for its biases.
  if (leaf.const_data_ptr() != weight.const_data_ptr())
    leaf.set_data(Borrow(weight.data_ptr<float>(), leaf.sizes(), weight.device()));
  if (!training_) return;
  indices_.push_back(index);
  leaves_.push_back(leaf);
}

at::Tensor Tape::Watch(const at::Tensor& input) { return Record(input, kWatched); }

at::Tensor Tape::Record(const at::Tensor& tensor, int index) {
  if (!training_) return tensor;
  indices_.push_back(index);
  // Not detach(): a view would share its version counter with the whole flat buffer.
  return leaves_.emplace_back(tensor.variable_data().requires_grad_());
}

std::vector<at::Tensor> Tape::Backward(std::vector<at::Tensor> outputs,
                                       const std::vector<at::Tensor>& d_outputs) {
  const at::AutoGradMode grad_mode(true);
  // Or a GPU's operations would be handed to another thread.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = outputs[i].narrow(0, 0, d_outputs[i].size(0));
  }
  const std::vector<at::Tensor> gradients =
      torch::autograd::grad(outputs, leaves_, d_outputs, /*retain_graph=*/false,
                            /*create_graph=*/false, /*allow_unused=*/true);
  std::vector<at::Tensor> d_watched;
  for (size_t i = 0; i < gradients.size(); ++i) {
    const at::Tensor gradient = gradients[i].defined() ? gradients[i] : at::zeros_like(leaves_[i]);
    if (indices_[i] == kWatched) {
      d_watched.push_back(gradient);
    } else {
      parameters_.Gradient(indices_[i]).copy_(gradient);
    }
  }
  return d_watched;
}

}  // namespace springbok
