#include "model/residual_stacks.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include <utility>

namespace springbok {
namespace {

uint16_t* BitsOf(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<uint16_t*>(tensor.data_ptr()) : nullptr;
}

kernels::MaxPoolArgs PoolArgs(const Layer& layer, const at::Tensor& in, const at::Tensor& out,
                              const at::Tensor& choices) {
  return {.images = {in.size(0), layer.in.height, layer.in.width},
          .channels = layer.in.channels,
          .in = BitsOf(in),
          .out = BitsOf(out),
          .choices = choices.defined() ? choices.data_ptr<uint8_t>() : nullptr};
}

}  // namespace

ResidualStacks::ResidualStacks(const TorsoPlan& plan, const Compute& compute,
                               Parameters& parameters)
    : plan_(plan), compute_(compute), parameters_(parameters), layers_(CountLayers()) {}

// Such stacks begin with a padded convolution, and end with a convolution too.
int ResidualStacks::CountLayers() const {
  if (!compute_.bfloat16 || compute_.kernels->residual == nullptr) return 0;
  int layers = 0;
  for (int i = 0; i < std::ssize(plan_.layers); ++i) {
    const Layer& layer = plan_.layers[i];
    if (layer.kind != LayerKind::kConv) continue;
    // The backward pass swaps the two kinds of channels.
    const int read = i == 0 ? layer.in.channels : std::max(layer.in.channels, layer.out.channels);
    if (layer.padding != 1 || !kernels::Conv3x3Takes(layer.in.width, read, layer.out.channels))
      return 0;
    layers = i + 1;
  }
  return layers;
}

at::Tensor ResidualStacks::Forward(const at::Tensor& input, bool training) {
  const kernels::ResidualKernels& kernels = *compute_.kernels->residual;
  const int64_t rows = input.size(0);
  Trace trace = {{input}, std::vector<at::Tensor>(layers_)};
  for (int i = 0; i < layers_; ++i) {
    const Layer& layer = plan_.layers[i];
    at::Tensor out = layer.kind == LayerKind::kRelu ? trace.tensors[i] : Empty(rows, layer.out);
    if (layer.kind == LayerKind::kMaxPool) {
      if (training) trace.choices[i] = at::empty_like(out, at::kByte);
      kernels.pool_forward(PoolArgs(layer, trace.tensors[i], out, trace.choices[i]));
    } else if (layer.kind == LayerKind::kConv) {
      kernels.convolve({.input = InputOf(i, trace, rows),
                        .weights = BitsOf(parameters_.Weight(layer.weight)),
                        .bias = parameters_.Weight(layer.bias).data_ptr<float>(),
                        .skip = layer.skip >= 0 ? BitsOf(trace.tensors[layer.skip]) : nullptr,
                        .relu = layer.activation.has_value(),
                        .out = BitsOf(out)});
    }
    trace.tensors.push_back(std::move(out));
  }
  at::Tensor output = trace.tensors.back();
  if (training) trace_ = std::move(trace);
  return output;
}

void ResidualStacks::Backward(const at::Tensor& d_output) {
  const kernels::ResidualKernels& kernels = *compute_.kernels->residual;
  const Trace trace = std::exchange(trace_, {});
  const int64_t rows = d_output.size(0);
  at::Tensor d_out = d_output.contiguous();
  at::Tensor d_skipped;  // Of the input of the block in hand, by way of its skip connection.
  for (int i = layers_ - 1; i > 0; --i) {
    const Layer& layer = plan_.layers[i];
    if (layer.kind == LayerKind::kRelu) continue;
    const at::Tensor d_in = Empty(rows, layer.in);
    if (layer.kind == LayerKind::kMaxPool) {
      kernels.pool_backward(PoolArgs(layer, d_out, d_in, trace.choices[i]));
    } else {
      StoreGradients(i, trace, d_out);
      if (layer.skip >= 0) d_skipped = d_out;
      const bool gated = FollowsRelu(i) || plan_.layers[i - 1].activation;
      kernels.convolve({.input = {{rows, layer.out.height, layer.out.width},
                                  layer.out.channels,
                                  layer.in.channels,
                                  BitsOf(d_out)},
                        .weights = BitsOf(parameters_.Weight(layer.weight)),
                        .transposed = true,
                        .gate = gated ? BitsOf(trace.tensors[i]) : nullptr,
                        .skip = FollowsRelu(i) ? BitsOf(d_skipped) : nullptr,
                        .out = BitsOf(d_in)});
    }
    d_out = d_in;
  }
  StoreGradients(0, trace, d_out);
}

void ResidualStacks::StoreGradients(int index, const Trace& trace, const at::Tensor& d_out) {
  const at::Tensor& d_weights = parameters_.Gradient(plan_.layers[index].weight);
  const at::Tensor& d_bias = parameters_.Gradient(plan_.layers[index].bias);
  const at::Tensor scratch = at::empty(
      {kernels::kConv3x3PartialSums, d_weights.numel() + d_bias.numel()}, Floats(compute_));
  compute_.kernels->residual->convolution_gradients(
      {InputOf(index, trace, d_out.size(0)), BitsOf(d_out), d_weights.data_ptr<float>(),
       d_bias.data_ptr<float>(), scratch.data_ptr<float>()});
}

bool ResidualStacks::FollowsRelu(int index) const {
  return index > 0 && plan_.layers[index - 1].kind == LayerKind::kRelu;
}

kernels::Conv3x3Input ResidualStacks::InputOf(int index, const Trace& trace, int64_t rows) const {
  const Layer& layer = plan_.layers[index];
  return {{rows, layer.in.height, layer.in.width},
          layer.in.channels,
          layer.out.channels,
          BitsOf(trace.tensors[index]),
          FollowsRelu(index)};
}

at::Tensor ResidualStacks::Empty(int64_t rows, const Extent& extent) const {
  return at::empty({rows, extent.height, extent.width, extent.channels}, TorsoNumbers(compute_));
}

}  // namespace springbok
