#include "model/input.h"

#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>

#include <limits>

namespace springbok {
namespace {

constexpr float kNormalizedLimit = 5;
// A variance grows by at most this times the share of values that were clamped, so that one outlier
// does little to it.
constexpr float kWideningRate = 32;
// Samples are clamped to this, so that the sum of their squares stays finite.
constexpr double kLargestSample = 1e15;

// Sets `mean` and `variance` to those of a mixture, in which the distribution with `other_mean` and
// `other_variance` has the weight `share`.
void Blend(const at::Tensor& mean, const at::Tensor& variance, const at::Tensor& other_mean,
           const at::Tensor& other_variance, double share) {
  const at::Tensor shift = other_mean.sub(mean);
  mean.add_(shift, share);
  variance.mul_(1 - share).add_(other_variance, share).add_(shift.square(), share * (1 - share));
}

}  // namespace

Input::Input(const Plan& plan, const TorsoPlan& torso, const Compute& compute,
             Parameters& parameters)
    : spec_(plan.spec.observations[torso.observation]),
      torso_(torso),
      compute_(compute),
      parameters_(parameters),
      mean_(torso.mean >= 0 ? parameters.Weight(torso.mean).view({-1})
                            : at::zeros({spec_.elements()}, Floats(compute))),
      scale_(at::full({spec_.elements()}, 1 / InputRange(spec_), Floats(compute))) {}

kernels::InputArgs Input::Args(const BatchView& batch) {
  const bool normalized = torso_.mean >= 0;
  // A recorded pass is repeated whatever the version.
  if (normalized && (compute_.device_path || scale_version_ != parameters_.version())) {
    scale_.copy_(parameters_.Weight(torso_.variance).view({-1}))
        .add_(VarianceFloor(spec_))
        .rsqrt_();
    scale_version_ = parameters_.version();
  }
  const FramePool& pool = batch.observations[torso_.observation];
  const int channels = spec_.shape.back();
  return {.rows = batch.rows(),
          .pixels = static_cast<int>(spec_.elements() / channels),
          .channels = channels,
          .stack = spec_.stack,
          .frames = pool.frames,
          .float_frames = spec_.holds_floats(),
          .stacks = pool.stacks,
          .mean = mean_.data_ptr<float>(),
          .scale = scale_.data_ptr<float>(),
          .limit = normalized ? kNormalizedLimit : std::numeric_limits<float>::infinity(),
          .bfloat16_out = compute_.bfloat16};
}

at::Tensor Input::Sample(const BatchView& batch) const {
  const std::byte* pool = batch.observations[torso_.observation].frames;
  const std::array<int64_t, 3> shape = {batch.columns, spec_.stack + batch.steps, spec_.elements()};
  const at::Tensor frames =
      spec_.holds_floats()
          ? Borrow(reinterpret_cast<const float*>(pool), shape, DeviceOf(compute_))
          : Borrow(reinterpret_cast<const uint8_t*>(pool), shape, DeviceOf(compute_));
  // Neighbouring frames are alike, so one of each stack is enough.
  at::Tensor sample = frames.slice(1, spec_.stack, shape[1], spec_.stack)
                          .to(at::kFloat, /*non_blocking=*/false, /*copy=*/true)
                          .reshape({-1, shape[2]});
  if (spec_.holds_floats()) sample.clamp_(-kLargestSample, kLargestSample);
  return sample;
}

void Input::Observe(const BatchView& batch) {
  const at::Tensor sample = Sample(batch);
  const at::Tensor mean = sample.mean(0);
  const at::Tensor variance = sample.sub_(mean).square_().mean(0);
  if (++observed_ > 1)
    return Blend(observed_mean_, observed_variance_, mean, variance, 1.0 / observed_);
  observed_mean_ = mean;
  observed_variance_ = variance;
}

void Input::UpdateStatistics(double share, const Peers& peers) {
  observed_ = 0;
  const at::Tensor mean = peers.Mean(observed_mean_.clone());
  const at::Tensor variance =
      peers.Mean(observed_variance_.add_(observed_mean_.sub_(mean).square_()));
  Blend(mean_, parameters_.Weight(torso_.variance).view({-1}), mean, variance, share);
}

void Input::Widen(const BatchView& batch, const Peers& peers) {
  const at::Tensor variance = parameters_.Weight(torso_.variance).view({-1});
  const at::Tensor floored = variance.add(VarianceFloor(spec_));
  // The variance at which each value would just reach the limit.
  const at::Tensor needed = Sample(batch).sub_(mean_).div_(kNormalizedLimit).square_();
  const at::Tensor shortfall = needed.amax(0).sub_(floored).clamp_min_(0);
  const at::Tensor clamped_share = needed.gt_(floored).mean(0);
  variance.add_(peers.Mean(shortfall.minimum(floored.mul(clamped_share).mul_(kWideningRate))));
}

}  // namespace springbok
