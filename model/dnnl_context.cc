#include "model/dnnl_context.h"

#include <utility>

namespace springbok {
namespace {

using dnnl::memory;

void SetWeights(const BoundLayer& layer, kernels::Convolution& convolution) {
  convolution.SetWeights(static_cast<const uint16_t*>(layer.weight_data), layer.bias_data);
}

}  // namespace

const dnnl::engine& CpuEngine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

// Each of oneDNN's instruction sets has the bits of those it includes.
bool CpuHas(dnnl::cpu_isa wanted) {
  const auto bits = static_cast<unsigned>(wanted);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

bool UsesOwnConvolution(bool bfloat16) {
  return bfloat16 && kernels::HasFastConvolution() && !CpuHas(dnnl::cpu_isa::avx512_core_amx);
}

dnnl::primitive_attr Attributes(const dnnl::post_ops& post_ops) {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_post_ops(post_ops);
  return attributes;
}

memory Unbound(const memory::desc& layout) { return {layout, CpuEngine(), DNNL_MEMORY_NONE}; }

DnnlContext::DnnlContext() : stream_(CpuEngine()) {}

memory DnnlContext::Packed(const memory& plain, const memory::desc& layout) {
  if (layout == plain.get_desc()) return plain;
  for (const Packing& packing : packings_) {
    if (packing.plain.get_data_handle() == plain.get_data_handle() &&
        packing.plain.get_desc() == plain.get_desc() && packing.packed.get_desc() == layout) {
      return packing.packed;
    }
  }
  const memory packed(layout, CpuEngine());
  Packing& packing = packings_.emplace_back(Packing{plain, packed, {plain, packed}});
  packing.reorder.execute(stream_, packing.plain, packing.packed);
  return packing.packed;
}

kernels::Convolution& DnnlContext::ConvolutionOf(const BoundLayer& layer) {
  std::unique_ptr<kernels::Convolution>& convolution = convolutions_[&layer];
  if (convolution == nullptr) {
    convolution =
        kernels::MakeConvolution({layer.in.height, layer.in.width, layer.in.channels,
                                  layer.out.channels, layer.kernel, layer.stride, layer.padding});
    SetWeights(layer, *convolution);
  }
  return *convolution;
}

void DnnlContext::Refresh(int64_t version) {
  if (std::exchange(version_, version) == version) return;
  for (Packing& packing : packings_)
    packing.reorder.execute(stream_, packing.plain, packing.packed);
  for (const auto& [layer, convolution] : convolutions_) SetWeights(*layer, *convolution);
}

void DnnlContext::Execute(const dnnl::primitive& primitive,
                          const std::unordered_map<int, memory>& arguments) {
  const memory& scratchpad = arguments.at(DNNL_ARG_SCRATCHPAD);
  if (const size_t bytes = scratchpad.get_desc().get_size(); bytes > 0) {
    if (!scratch_ || scratch_.get_desc().get_size() < bytes)
      scratch_ = memory(scratchpad.get_desc(), CpuEngine());
    scratchpad.set_data_handle(scratch_.get_data_handle());
  }
  primitive.execute(stream_, arguments);
  stream_.wait();
}

}  // namespace springbok
