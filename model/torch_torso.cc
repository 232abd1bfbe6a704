#include <ATen/core/grad_mode.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>

#include <span>
#include <vector>

#include "model/residual_stacks.h"
#include "model/tape.h"
#include "model/torso.h"

namespace springbok {
namespace {

// Tensor cores need many channels, and an image has few. So where it changes nothing, the pixels of
// one stride along a row are taken as the channels of a single pixel.
at::Tensor Convolve(const Layer& layer, const at::Tensor& in, const at::Tensor& weight,
                    const at::Tensor& bias) {
  const bool divides =
      layer.padding == 0 && layer.kernel % layer.stride == 0 && layer.in.width % layer.stride == 0;
  const int64_t folded = divides ? layer.stride : 1;
  const auto fold = [&](const at::Tensor& images) {
    return images.reshape({images.size(0), images.size(1), -1, folded * images.size(3)})
        .permute({0, 3, 1, 2});
  };
  const std::array<int64_t, 2> stride = {layer.stride, layer.stride / folded};
  const std::array<int64_t, 2> padding = {layer.padding, layer.padding};
  return at::conv2d(fold(in.permute({0, 2, 3, 1})), fold(weight), bias, stride, padding);
}

class TorchTorso final : public Torso {
 public:
  TorchTorso(const TorsoPlan& plan, const Compute& compute, Parameters& parameters)
      : plan_(plan), compute_(compute), stacks_(plan, compute, parameters), tape_(parameters) {}

  at::Tensor Forward(const kernels::InputArgs& input, bool training) override {
    const at::AutoGradMode grad_mode(training);
    tape_.Begin(training);
    at::Tensor first = Expand(input);
    if (stacks_.layers() > 0) first = tape_.Watch(stacks_.Forward(first, training));
    std::vector<at::Tensor> tensors(stacks_.layers());
    tensors.push_back(first.permute({0, 3, 1, 2}));
    for (const Layer& layer : std::span(plan_.layers).subspan(stacks_.layers())) {
      at::Tensor out = Apply(layer, tensors.back());
      if (layer.skip >= 0) out.add_(tensors[layer.skip]);
      if (layer.norm_weight >= 0) out = Normalize(layer, out);
      if (layer.activation == Activation::kRelu) out.relu_();
      if (layer.activation == Activation::kTanh) out.tanh_();
      if (layer.activation == Activation::kElu) out = at::elu(out);
      tensors.push_back(std::move(out));
    }
    const at::Tensor features = tensors.back().to(at::kFloat);
    if (training) features_ = features;
    return features.detach();
  }

  void Backward(const at::Tensor& d_features) override {
    const std::vector<at::Tensor> d_watched =
        tape_.Backward({std::exchange(features_, {})}, {d_features});
    if (stacks_.layers() > 0) stacks_.Backward(d_watched[0].narrow(0, 0, d_features.size(0)));
  }

 private:
  // Expands the frames into the first layer's input, which is [rows, height, width, channels].
  at::Tensor Expand(kernels::InputArgs input) const {
    const Extent& extent = plan_.layers[0].in;
    const at::Tensor out = at::empty({input.rows, extent.height, extent.width, extent.channels},
                                     TorsoNumbers(compute_));
    input.out = out.data_ptr();
    compute_.kernels->expand_input(input);
    return out;
  }

  at::Tensor Apply(const Layer& layer, const at::Tensor& in) {
    if (layer.kind == LayerKind::kRelu) return in.relu();
    if (layer.kind == LayerKind::kMaxPool) {
      return at::max_pool2d(in, layer.kernel, layer.stride, layer.padding);
    }
    const at::Tensor weight = tape_.Use(layer.weight, in.scalar_type());
    const at::Tensor bias = tape_.Use(layer.bias, in.scalar_type());
    if (layer.kind == LayerKind::kConv) return Convolve(layer, in, weight, bias);
    return at::linear(in.dim() == 4 ? in.permute({0, 2, 3, 1}).flatten(1) : in, weight, bias);
  }

  at::Tensor Normalize(const Layer& layer, const at::Tensor& in) {
    return at::layer_norm(in.to(at::kFloat), {in.size(1)}, tape_.Use(layer.norm_weight),
                          tape_.Use(layer.norm_bias))
        .to(in.scalar_type());
  }

  const TorsoPlan& plan_;
  Compute compute_;
  ResidualStacks stacks_;
  Tape tape_;
  at::Tensor features_;  // The output of the last training pass.
};

}  // namespace

std::unique_ptr<Torso> MakeTorchTorso(const TorsoPlan& plan, const Compute& compute,
                                      Parameters& parameters) {
  return std::make_unique<TorchTorso>(plan, compute, parameters);
}

}  // namespace springbok
