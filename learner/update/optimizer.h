#pragma once

#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/zeros.h>

#include <utility>

#include "model/parameters.h"
#include "store/training_state.h"

namespace springbok {

// The optimizer kernel's state on the device.
class Optimizer {
 public:
  Optimizer(int64_t size, const Compute& compute, const kernels::OptimizerOptions& options)
      : compute_(compute),
        options_(options),
        mean_square_(at::full({size}, options.initial_mean_square(), Floats(compute))),
        mean_gradient_(at::zeros({options.uses_mean_gradient() ? size : 0}, Floats(compute))),
        velocity_(at::zeros({options.uses_velocity() ? size : 0}, Floats(compute))),
        progress_(
            at::zeros({sizeof(kernels::OptimizerProgress)}, Floats(compute).dtype(at::kByte))),
        scratch_(
            at::empty({kernels::kOptimizerScratchDoubles}, Floats(compute).dtype(at::kDouble))) {}

  // Both pointers are to the device's memory.
  void Step(Parameters& parameters, const float* learning_rate, const bool* halted = nullptr) {
    compute_.kernels->optimizer_step({.options = options_,
                                      .learning_rate = learning_rate,
                                      .size = mean_square_.numel(),
                                      .gradients = parameters.gradients().data_ptr<float>(),
                                      .weights = parameters.master().data_ptr<float>(),
                                      .mean_square = mean_square_.data_ptr<float>(),
                                      .mean_gradient = mean_gradient_.data_ptr<float>(),
                                      .velocity = velocity_.data_ptr<float>(),
                                      .progress = progress(),
                                      .scratch = scratch_.data_ptr<double>(),
                                      .halted = halted});
  }

  at::Tensor grad_norm() const { return Borrow(&progress()->grad_norm, {1}, DeviceOf(compute_)); }

  void Save(TrainingState& state) const {
    state.mean_square = ToVector(mean_square_);
    state.mean_gradient = ToVector(mean_gradient_);
    state.velocity = ToVector(velocity_);
    state.optimizer_steps = steps().item<int64_t>();
  }

  // A buffer that the saved run did not use, as when momentum is turned on, stays as it starts.
  void Restore(const TrainingState& state) {
    for (const auto& [buffer, saved] : {std::pair(&mean_square_, &state.mean_square),
                                        std::pair(&mean_gradient_, &state.mean_gradient),
                                        std::pair(&velocity_, &state.velocity)}) {
      if (buffer->numel() == std::ssize(*saved))
        buffer->copy_(Borrow(saved->data(), buffer->sizes()));
    }
    steps().fill_(state.optimizer_steps);
  }

 private:
  kernels::OptimizerProgress* progress() const {
    return static_cast<kernels::OptimizerProgress*>(progress_.data_ptr());
  }
  at::Tensor steps() const { return Borrow(&progress()->steps, {}, DeviceOf(compute_)); }

  Compute compute_;
  kernels::OptimizerOptions options_;
  at::Tensor mean_square_;
  at::Tensor mean_gradient_;
  at::Tensor velocity_;
  at::Tensor progress_;
  at::Tensor scratch_;
};

}  // namespace springbok
