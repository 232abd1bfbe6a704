#include "model/encoder.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linear.h>

#include <utility>

namespace springbok {

Encoder::Encoder(const Plan& plan, const EncoderPlan& encoder, const Compute& compute,
                 Parameters& parameters)
    : spec_(plan.spec.observations[encoder.observation]),
      plan_(encoder),
      compute_(compute),
      parameters_(parameters),
      tape_(parameters) {}

Encoder::Outputs Encoder::Forward(const BatchView& batch, bool training) {
  const at::AutoGradMode grad_mode(training);
  tape_.Begin(training);
  const at::Tensor table = TableOf(batch);
  const at::Tensor types = table.select(2, 0).to(at::kInt).contiguous();
  const at::Tensor present = types.ne(0).to(at::kFloat).unsqueeze(2);
  const at::Tensor embedded =
      at::empty({table.size(0), table.size(1), kTypeWidth}, Floats(compute_));
  compute_.kernels->embedding_forward({LookupsOf(types),
                                       parameters_.Weight(plan_.embedding).data_ptr<float>(),
                                       embedded.data_ptr<float>()});

  const at::Tensor in = at::cat({tape_.Watch(embedded), table.slice(2, 1)}, 2);
  const at::Tensor keys = Dense(Dense(in, plan_.first), plan_.second).mul(present);
  // Keys are never negative, so an empty row's 0 leaves the maximum as it is.
  const at::Tensor pooled =
      at::cat({keys.sum(1).div(present.sum(1).clamp_min(1)), keys.amax(1)}, 1);
  const at::Tensor features = Dense(pooled, plan_.summary);
  if (training) {
    types_ = types;
    outputs_ = {features, keys};
  }
  return {features.detach(), {keys.detach(), table.slice(2, 1, 3)}};
}

void Encoder::Backward(const at::Tensor& d_features, const at::Tensor& d_keys) {
  const at::Tensor d_embedded =
      tape_.Backward(std::exchange(outputs_, {}), {d_features, d_keys})[0].contiguous();
  compute_.kernels->embedding_backward({LookupsOf(types_), d_embedded.data_ptr<float>(),
                                        parameters_.Gradient(plan_.embedding).data_ptr<float>()});
}

at::Tensor Encoder::TableOf(const BatchView& batch) const {
  const FramePool& pool = batch.observations[plan_.observation];
  const at::Device device = DeviceOf(compute_);
  const at::Tensor stacks = Borrow(pool.stacks, {batch.rows()}, device);
  const at::Tensor frames = Borrow(reinterpret_cast<const float*>(pool.frames),
                                   {pool.size, spec_.shape[0], spec_.shape[1]}, device);
  // On the CPU, drop the trailing rows that are empty in every table. A GPU keeps them all, since
  // counting them would make the host wait for the device.
  if (compute_.device_path) return frames.index_select(0, stacks);
  const auto* values = reinterpret_cast<const float*>(pool.frames);
  int64_t used = 1;
  for (int64_t row = 0; row < batch.rows(); ++row) {
    const float* frame = values + pool.stacks[row] * spec_.elements();
    for (int64_t i = used; i < spec_.shape[0]; ++i) {
      if (frame[i * spec_.shape[1]] != 0) used = i + 1;
    }
  }
  return frames.narrow(1, 0, used).index_select(0, stacks);
}

at::Tensor Encoder::Dense(const at::Tensor& in, const Linear& layer) {
  return at::linear(in, tape_.Use(layer.weight), tape_.Use(layer.bias)).relu();
}

kernels::Lookups Encoder::LookupsOf(const at::Tensor& types) const {
  return {types.numel(), types.data_ptr<int32_t>(), spec_.vocabulary, kTypeWidth, /*padding=*/0};
}

}  // namespace springbok
