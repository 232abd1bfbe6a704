#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>

#include "kernels/convolution.h"
#include "model/plan.h"

namespace springbok {

const dnnl::engine& CpuEngine();

// Whether oneDNN may use this instruction set. ONEDNN_MAX_CPU_ISA sets a limit.
bool CpuHas(dnnl::cpu_isa wanted);

// Whether our convolution beats oneDNN's here. It does with AVX-512's bfloat16, but not with AMX.
bool UsesOwnConvolution(bool bfloat16);

// For primitives that take their scratch memory from DnnlContext. With oneDNN's own, a primitive
// could run only on the thread that made it.
dnnl::primitive_attr Attributes(const dnnl::post_ops& post_ops = {});

// Memory whose address is set later.
dnnl::memory Unbound(const dnnl::memory::desc& layout);

// A layer, with the addresses of its parameters. Its `skip` is an index into the tensors of the
// layers that one program runs.
struct BoundLayer : Layer {
  void* weight_data = nullptr;  // In the compute precision.
  float* bias_data = nullptr;
  float* weight_gradient = nullptr;  // Set before the first backward pass.
  float* bias_gradient = nullptr;
};

// What the programs of one thread share: packed weights, and scratch memory.
class DnnlContext {
 public:
  DnnlContext();

  // A copy of `plain` in the layout that a primitive prefers. Refresh keeps it current.
  dnnl::memory Packed(const dnnl::memory& plain, const dnnl::memory::desc& layout);
  // Our own convolution for this layer, which Refresh also keeps current. The layer must outlive
  // the context.
  kernels::Convolution& ConvolutionOf(const BoundLayer& layer);
  // Packs the weights again if they have changed.
  void Refresh(int64_t version);
  // Binds DNNL_ARG_SCRATCHPAD, which must be among the arguments, and waits for the result.
  void Execute(const dnnl::primitive& primitive,
               const std::unordered_map<int, dnnl::memory>& arguments);
  dnnl::stream& stream() { return stream_; }

 private:
  struct Packing {
    dnnl::memory plain;
    dnnl::memory packed;
    dnnl::reorder reorder;
  };

  dnnl::stream stream_;
  std::list<Packing> packings_;
  std::map<const BoundLayer*, std::unique_ptr<kernels::Convolution>> convolutions_;
  int64_t version_ = -1;
  dnnl::memory scratch_;
};

}  // namespace springbok
