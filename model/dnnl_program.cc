#include "model/dnnl_program.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/log/check.h"

namespace springbok {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using dnnl::prop_kind;
using Tag = memory::format_tag;
using Type = memory::data_type;

// A convolution whose stride divides its kernel and its input's width is the same as one with a
// horizontal stride of 1 over pixels that are `stride` times as deep. In channels-last memory that
// is only another view, and oneDNN's backward passes are much faster on it.
int Fold(const Layer& layer) {
  const bool folds = layer.kind == LayerKind::kConv && layer.padding == 0 &&
                     layer.kernel % layer.stride == 0 && layer.in.width % layer.stride == 0;
  return folds ? layer.stride : 1;
}

memory::dims Strides(const Layer& layer) { return {layer.stride, layer.stride / Fold(layer)}; }

memory::desc WeightLayout(const Layer& layer, Type type, bool plain) {
  if (layer.kind == LayerKind::kDense) {
    return {{layer.out.channels, layer.in.size()}, type, plain ? Tag::oi : Tag::any};
  }
  const int64_t fold = Fold(layer);
  return {{layer.out.channels, layer.in.channels * fold, layer.kernel, layer.kernel / fold},
          type,
          plain ? Tag::ohwi : Tag::any};
}

memory::desc BiasLayout(const Layer& layer) { return {{layer.out.channels}, Type::f32, Tag::a}; }

memory::dims Square(int side) { return {side, side}; }

std::span<float> FloatsOf(const memory& buffer) {
  return {static_cast<float*>(buffer.get_data_handle()),
          buffer.get_desc().get_size() / sizeof(float)};
}

// Each of these finds its gradient from its output.
struct Eltwise {
  algorithm kind;
  float alpha = 0;
};

Eltwise EltwiseOf(Activation activation) {
  if (activation == Activation::kTanh) return {algorithm::eltwise_tanh_use_dst_for_bwd};
  if (activation == Activation::kElu) return {algorithm::eltwise_elu_use_dst_for_bwd, 1};
  return {algorithm::eltwise_relu_use_dst_for_bwd};
}

uint16_t* Halves(void* data) { return static_cast<uint16_t*>(data); }

}  // namespace

DnnlProgram::DnnlProgram(std::span<const BoundLayer> layers, int64_t rows, bool bfloat16,
                         DnnlPass pass, bool input_gradient, DnnlContext& context)
    : layers_(layers), rows_(rows), type_(bfloat16 ? Type::bf16 : Type::f32), context_(context) {
  const bool backward = pass == DnnlPass::kBackward || pass == DnnlPass::kPartialBackward;
  const int count = static_cast<int>(layers.size());
  if (backward) {
    for (int i = count - 1; i >= 0; --i) {
      AddBackward(i, pass == DnnlPass::kPartialBackward, i > 0 || input_gradient);
    }
  } else {
    for (int i = 0; i < count; ++i) AddForward(i, pass == DnnlPass::kTraining);
  }
}

memory::desc DnnlProgram::Layout(const Extent& extent, int64_t fold) const {
  if (layers_[0].kind == LayerKind::kDense) return {{rows_, extent.size()}, type_, Tag::nc};
  return {{rows_, extent.channels * fold, extent.height, extent.width / fold}, type_, Tag::nhwc};
}

memory::desc DnnlProgram::In(int i) const { return Layout(layers_[i].in, Fold(layers_[i])); }

memory::desc DnnlProgram::Out(int i) const { return Layout(layers_[i].out, 1); }

memory DnnlProgram::Bound(std::vector<void*> DnnlBuffers::* list, int index,
                          const memory::desc& layout) {
  return bindings_.emplace_back(Binding{Unbound(layout), list, index}).memory;
}

memory DnnlProgram::Tensor(int index, const memory::desc& layout) {
  return Bound(&DnnlBuffers::tensors, index, layout);
}

memory DnnlProgram::Gradient(int index, const memory::desc& layout) {
  return Bound(&DnnlBuffers::gradients, index, layout);
}

dnnl::primitive_desc DnnlProgram::DescribeForward(int i, bool training) const {
  const Layer& layer = layers_[i];
  const prop_kind kind = training ? prop_kind::forward_training : prop_kind::forward_inference;
  const memory::desc in = In(i);
  const memory::desc out = Out(i);
  dnnl::post_ops after;
  if (layer.skip >= 0) after.append_binary(algorithm::binary_add, out);
  if (layer.activation == Activation::kRelu) after.append_eltwise(algorithm::eltwise_relu, 0, 0);
  if (layer.activation == Activation::kTanh) after.append_eltwise(algorithm::eltwise_tanh, 0, 0);
  if (layer.activation == Activation::kElu) after.append_eltwise(algorithm::eltwise_elu, 1, 0);
  switch (layer.kind) {
    case LayerKind::kConv:
      return dnnl::convolution_forward::primitive_desc(
          CpuEngine(), kind, algorithm::convolution_direct, in, WeightLayout(layer, type_, false),
          BiasLayout(layer), out, Strides(layer), Square(layer.padding), Square(layer.padding),
          Attributes(after));
    case LayerKind::kDense:
      return dnnl::inner_product_forward::primitive_desc(CpuEngine(), kind, in,
                                                         WeightLayout(layer, type_, training),
                                                         BiasLayout(layer), out, Attributes(after));
    case LayerKind::kMaxPool:
      return dnnl::pooling_forward::primitive_desc(
          CpuEngine(), kind, algorithm::pooling_max, in, out, Strides(layer), Square(layer.kernel),
          Square(0), Square(layer.padding), Square(layer.padding), Attributes());
    case LayerKind::kScript:  // Never given to a program.
    case LayerKind::kRelu:
      break;
  }
  return dnnl::eltwise_forward::primitive_desc(CpuEngine(), kind, algorithm::eltwise_relu, in, out,
                                               0, 0, Attributes());
}

kernels::Convolution* DnnlProgram::OwnConvolution(int i) {
  const bool own = layers_[i].kind == LayerKind::kConv && UsesOwnConvolution(type_ == Type::bf16);
  return own ? &context_.ConvolutionOf(layers_[i]) : nullptr;
}

void DnnlProgram::AddForward(int i, bool training) {
  const BoundLayer& layer = layers_[i];
  if (kernels::Convolution* own = OwnConvolution(i)) {
    operations_.emplace_back([own, i, &layer, rows = rows_](const DnnlBuffers& at) {
      own->Forward(rows, Halves(at.tensors[i]),
                   layer.skip >= 0 ? Halves(at.tensors[layer.skip]) : nullptr,
                   layer.activation.has_value(), Halves(at.tensors[i + 1]));
    });
    return;
  }
  const dnnl::primitive_desc description = DescribeForward(i, training);
  Arguments arguments = {{DNNL_ARG_SRC, Tensor(i, In(i))}, {DNNL_ARG_DST, Tensor(i + 1, Out(i))}};
  if (layer.weight >= 0) {
    arguments[DNNL_ARG_WEIGHTS] = Weights(i, description.weights_desc());
    arguments[DNNL_ARG_BIAS] = memory(BiasLayout(layer), CpuEngine(), layer.bias_data);
  }
  if (layer.skip >= 0) {
    arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1] = Tensor(layer.skip, Out(i));
  }
  if (layer.kind == LayerKind::kMaxPool && training) {
    arguments[DNNL_ARG_WORKSPACE] = Argmax(i, description.workspace_desc());
  }
  Add(description, std::move(arguments));
}

void DnnlProgram::AddBackward(int i, bool partial, bool input_gradient) {
  const Layer& layer = layers_[i];
  if (layer.activation) AddActivationBackward(i + 1, i + 1);
  if (layer.weight >= 0) AddWeightsBackward(i, partial);
  if (!input_gradient) return;
  AddDataBackward(i);
  for (int later = i; later < std::ssize(layers_); ++later) {
    if (layers_[later].skip != i) continue;
    const memory::desc layout = In(i);
    Add(dnnl::binary::primitive_desc(CpuEngine(), algorithm::binary_add, layout, layout, layout,
                                     Attributes()),
        {{DNNL_ARG_SRC_0, Gradient(i, layout)},
         {DNNL_ARG_SRC_1, Gradient(later + 1, layout)},
         {DNNL_ARG_DST, Gradient(i, layout)}});
  }
}

void DnnlProgram::AddActivationBackward(int tensor, int into) {
  const auto [activation, alpha] =
      EltwiseOf(layers_[tensor - 1].activation.value_or(Activation::kRelu));
  const memory::desc layout = Out(tensor - 1);
  const dnnl::eltwise_forward::primitive_desc forward(CpuEngine(), prop_kind::forward_training,
                                                      activation, layout, layout, alpha, 0);
  Add(dnnl::eltwise_backward::primitive_desc(CpuEngine(), activation, layout, layout, layout, alpha,
                                             0, forward, Attributes()),
      {{DNNL_ARG_DST, Tensor(tensor, layout)},
       {DNNL_ARG_DIFF_DST, Gradient(tensor, layout)},
       {DNNL_ARG_DIFF_SRC, Gradient(into, layout)}});
}

void DnnlProgram::AddWeightsBackward(int i, bool partial) {
  const BoundLayer& layer = layers_[i];
  if (kernels::Convolution* own = OwnConvolution(i); own != nullptr && partial) {
    operations_.emplace_back([own, i, rows = rows_](const DnnlBuffers& at) {
      own->BackwardWeights(rows, Halves(at.tensors[i]), Halves(at.gradients[i + 1]));
    });
    own_partials_.push_back(&layer);
    return;
  }
  const memory::desc in = In(i);
  const memory::desc out = Out(i);
  const memory::desc weights = WeightLayout(layer, Type::f32, !partial);
  const dnnl::primitive_desc forward = DescribeForward(i, true);
  dnnl::primitive_desc description;
  if (layer.kind == LayerKind::kConv) {
    description = dnnl::convolution_backward_weights::primitive_desc(
        CpuEngine(), algorithm::convolution_direct, in, weights, BiasLayout(layer), out,
        Strides(layer), Square(layer.padding), Square(layer.padding),
        dnnl::convolution_forward::primitive_desc(forward.get()), Attributes());
  } else {
    description = dnnl::inner_product_backward_weights::primitive_desc(
        CpuEngine(), in, weights, BiasLayout(layer), out,
        dnnl::inner_product_forward::primitive_desc(forward.get()), Attributes());
  }
  const memory weight_target(WeightLayout(layer, Type::f32, true), CpuEngine(),
                             layer.weight_gradient);
  const memory bias_target(BiasLayout(layer), CpuEngine(), layer.bias_gradient);
  Add(description, {{DNNL_ARG_SRC, Tensor(i, In(i))},
                    {DNNL_ARG_DIFF_DST, Gradient(i + 1, Out(i))},
                    {DNNL_ARG_DIFF_WEIGHTS,
                     GradientFor(weight_target, description.diff_weights_desc(), partial)},
                    {DNNL_ARG_DIFF_BIAS, GradientFor(bias_target, BiasLayout(layer), partial)}});
}

void DnnlProgram::AddDataBackward(int i) {
  const Layer& layer = layers_[i];
  if (layer.kind == LayerKind::kRelu) return AddActivationBackward(i + 1, i);
  if (kernels::Convolution* own = OwnConvolution(i)) {
    operations_.emplace_back([own, i, rows = rows_](const DnnlBuffers& at) {
      own->BackwardData(rows, Halves(at.gradients[i + 1]), Halves(at.gradients[i]));
    });
    return;
  }
  const memory::desc in = In(i);
  const memory::desc out = Out(i);
  const dnnl::primitive_desc forward = DescribeForward(i, true);
  Arguments arguments = {{DNNL_ARG_DIFF_DST, Gradient(i + 1, Out(i))},
                         {DNNL_ARG_DIFF_SRC, Gradient(i, In(i))}};
  dnnl::primitive_desc description;
  if (layer.kind == LayerKind::kMaxPool) {
    description = dnnl::pooling_backward::primitive_desc(
        CpuEngine(), algorithm::pooling_max, in, out, Strides(layer), Square(layer.kernel),
        Square(0), Square(layer.padding), Square(layer.padding),
        dnnl::pooling_forward::primitive_desc(forward.get()), Attributes());
    arguments[DNNL_ARG_WORKSPACE] = Argmax(i, description.workspace_desc());
  } else if (layer.kind == LayerKind::kConv) {
    description = dnnl::convolution_backward_data::primitive_desc(
        CpuEngine(), algorithm::convolution_direct, in, WeightLayout(layer, type_, false), out,
        Strides(layer), Square(layer.padding), Square(layer.padding),
        dnnl::convolution_forward::primitive_desc(forward.get()), Attributes());
  } else {
    description = dnnl::inner_product_backward_data::primitive_desc(
        CpuEngine(), in, WeightLayout(layer, type_, true), out,
        dnnl::inner_product_forward::primitive_desc(forward.get()), Attributes());
  }
  if (layer.weight >= 0) arguments[DNNL_ARG_WEIGHTS] = Weights(i, description.weights_desc());
  Add(description, std::move(arguments));
}

memory DnnlProgram::GradientFor(const memory& target, const memory::desc& layout, bool partial) {
  if (!partial) return target;
  dnnl::post_ops add;
  add.append_sum();
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(add);
  const memory sum(layout, CpuEngine());
  return partials_
      .emplace_back(Partial{memory(layout, CpuEngine()), sum, target, {sum, target, attributes}})
      .latest;
}

memory DnnlProgram::Weights(int i, const memory::desc& layout) {
  return context_.Packed(
      memory(WeightLayout(layers_[i], type_, true), CpuEngine(), layers_[i].weight_data), layout);
}

// The workspace in which a max-pool layer records each maximum's position. Forward and backward
// passes may split the rows differently, so it must be laid out like the output, row by row.
memory DnnlProgram::Argmax(int i, const memory::desc& layout) {
  CHECK(layout == memory::desc(Out(i).get_dims(), Type::u8, Tag::nhwc));
  return Bound(&DnnlBuffers::argmaxes, i, layout);
}

void DnnlProgram::Add(const dnnl::primitive_desc& description, Arguments arguments) {
  arguments[DNNL_ARG_SCRATCHPAD] = Unbound(description.scratchpad_desc());
  operations_.emplace_back(
      [&context = context_, primitive = dnnl::primitive(description),
       bound = std::move(arguments)](const DnnlBuffers&) { context.Execute(primitive, bound); });
}

void DnnlProgram::Run(const DnnlBuffers& buffers) {
  for (const Binding& binding : bindings_) {
    binding.memory.set_data_handle((buffers.*binding.list)[binding.index]);
  }
  for (const Operation& operation : operations_) operation(buffers);
  for (const Partial& partial : partials_) {
    const std::span<float> latest = FloatsOf(partial.latest);
    const std::span<float> sum = FloatsOf(partial.sum);
    if (has_sums_) {
      std::ranges::transform(latest, sum, sum.begin(), std::plus());
    } else {
      std::ranges::copy(latest, sum.begin());
    }
  }
  has_sums_ = true;
}

void DnnlProgram::Flush() {
  if (!std::exchange(has_sums_, false)) return;
  for (const BoundLayer* layer : own_partials_) {
    context_.ConvolutionOf(*layer).Flush(layer->weight_gradient, layer->bias_gradient);
  }
  for (Partial& partial : partials_)
    partial.flush.execute(context_.stream(), partial.sum, partial.target);
  context_.stream().wait();
}

}  // namespace springbok
