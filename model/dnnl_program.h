// Consecutive layers as oneDNN primitives and our own convolutions, for a fixed number of rows.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <cstdint>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "model/dnnl_context.h"

namespace springbok {

// Where one pass finds its tensors. Layer i reads tensor i and writes tensor i + 1.
struct DnnlBuffers {
  std::vector<void*> tensors;
  // One for each tensor. The first may be null; a pass overwrites the last.
  std::vector<void*> gradients;
  std::vector<void*> argmaxes;  // For a max-pool layer in training: a byte for each output.
};

enum class DnnlPass {
  kInference,
  kTraining,  // A forward pass that a backward one will follow.
  kBackward,  // Overwrites the parameters' gradients.
  // Adds the gradients to the program's own sums, which Flush hands over. Many programs may run
  // this pass at once.
  kPartialBackward,
};

class DnnlProgram {
 public:
  // The layers are all dense, or none is. They and the context must outlive the program.
  DnnlProgram(std::span<const BoundLayer> layers, int64_t rows, bool bfloat16, DnnlPass pass,
              bool input_gradient, DnnlContext& context);

  void Run(const DnnlBuffers& buffers);
  // Adds the sums of all partial passes since the last call to the parameters' gradients.
  void Flush();

 private:
  using Arguments = std::unordered_map<int, dnnl::memory>;
  using Operation = std::function<void(const DnnlBuffers&)>;
  // A gradient in the primitive's own layout.
  struct Partial {
    dnnl::memory latest;
    dnnl::memory sum;
    dnnl::memory target;
    dnnl::reorder flush;
  };

  // A primitive's argument, and which of a pass's buffers it is.
  struct Binding {
    dnnl::memory memory;
    std::vector<void*> DnnlBuffers::* list;
    int index;
  };

  dnnl::memory::desc Layout(const Extent& extent, int64_t fold) const;
  // The memory layouts of layer i's input and output.
  dnnl::memory::desc In(int i) const;
  dnnl::memory::desc Out(int i) const;
  dnnl::memory Bound(std::vector<void*> DnnlBuffers::* list, int index,
                     const dnnl::memory::desc& layout);
  dnnl::memory Tensor(int index, const dnnl::memory::desc& layout);
  dnnl::memory Gradient(int index, const dnnl::memory::desc& layout);

  // Our convolution for layer i, or null if oneDNN runs that layer.
  kernels::Convolution* OwnConvolution(int i);
  dnnl::primitive_desc DescribeForward(int i, bool training) const;
  void AddForward(int i, bool training);
  void AddBackward(int i, bool partial, bool input_gradient);
  void AddActivationBackward(int tensor, int into);
  void AddWeightsBackward(int i, bool partial);
  void AddDataBackward(int i);
  dnnl::memory GradientFor(const dnnl::memory& target, const dnnl::memory::desc& layout,
                           bool partial);
  dnnl::memory Weights(int i, const dnnl::memory::desc& layout);
  dnnl::memory Argmax(int i, const dnnl::memory::desc& layout);
  void Add(const dnnl::primitive_desc& description, Arguments arguments);

  std::span<const BoundLayer> layers_;
  int64_t rows_;
  dnnl::memory::data_type type_;
  DnnlContext& context_;
  std::vector<Binding> bindings_;
  std::vector<Operation> operations_;
  std::vector<Partial> partials_;
  std::vector<const BoundLayer*> own_partials_;  // Layers whose convolution keeps the sums.
  bool has_sums_ = false;
};

}  // namespace springbok
