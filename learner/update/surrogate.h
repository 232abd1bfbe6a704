#pragma once

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>

#include "learner/update/loss.h"
#include "model/peers.h"

namespace springbok {

// The surrogate kernel's arguments and the device memory behind its results. It reads the estimates
// of `loss`, which must outlive it.
class Surrogate {
 public:
  // For the rows of one run.
  struct Result {
    at::Tensor d_logits;
    at::Tensor d_values;
    at::Tensor sums;  // Those of kernels::SurrogateSums.
  };
  static constexpr int64_t kSums = 5;
  static constexpr int64_t kKl = 3;

  Surrogate(const Loss& loss, const Compute& compute, const UpdateOptions& options)
      : loss_(loss),
        compute_(compute),
        clip_(options.ppo.value_or(PpoOptions()).clip),
        normalization_(at::arange(2, Floats(compute))),
        all_steps_(at::arange(options.batch_steps(), Floats(compute).dtype(at::kInt))) {}

  // Makes later runs shift and scale the advantages, so that those of all learners' batches have a
  // mean of 0 and a sample deviation of 1.
  void NormalizeAdvantages(const Peers& peers) {
    const at::Tensor advantages = loss_.advantages();
    if (loss_.has_trust_region()) {
      NormalizeTrusted(advantages, loss_.Trusted(), peers);
      return;
    }
    const int64_t count = advantages.numel() * peers.count;
    if (count == 1) return;
    const at::Tensor mean = peers.Mean(advantages.mean());
    Standardize(mean, peers.Sum(advantages.sub(mean).square_().sum()).div_(count - 1));
  }

  // The first `rows` of `outputs` are for these `steps` of the batch.
  Result Run(const Network::Outputs& outputs, const int32_t* steps, int rows) const {
    const at::Tensor d_logits = at::empty({rows, outputs.logits.size(1)}, Floats(compute_));
    const at::Tensor d_values = at::empty({rows}, Floats(compute_));
    const at::Tensor sums = at::empty({kernels::SurrogateSumsFor(rows), kSums}, Floats(compute_));
    compute_.kernels->surrogate({.batch = loss_.args(),
                                 .clip = clip_,
                                 .normalization = normalization_.data_ptr<float>(),
                                 .rows = rows,
                                 .steps = steps,
                                 .logits = outputs.logits.data_ptr<float>(),
                                 .values = outputs.values.data_ptr<float>(),
                                 .d_logits = d_logits.data_ptr<float>(),
                                 .d_values = d_values.data_ptr<float>(),
                                 .sums = static_cast<kernels::SurrogateSums*>(sums.data_ptr())});
    return {d_logits, d_values, sums.sum(0)};
  }

  Result RunOnWholeBatch(const Network::Outputs& outputs) const {
    return Run(outputs, all_steps_.data_ptr<int32_t>(), static_cast<int>(all_steps_.numel()));
  }

 private:
  static constexpr double kLeastDeviation = 1e-8;

  // The other steps' advantages are 0, and do not count.
  void NormalizeTrusted(const at::Tensor& advantages, const at::Tensor& trusted,
                        const Peers& peers) {
    const at::Tensor count = peers.Sum(trusted.sum()).clamp_min_(1);
    const at::Tensor mean = peers.Sum(advantages.sum()).div_(count);
    const at::Tensor squares = peers.Sum(advantages.sub(mean).mul_(trusted).square_().sum());
    Standardize(mean, squares.div_(count.sub(1).clamp_min_(1)));
  }

  void Standardize(const at::Tensor& mean, const at::Tensor& variance) {
    at::stack_out(normalization_, {mean, variance.sqrt().add_(kLeastDeviation).reciprocal_()});
  }

  const Loss& loss_;
  Compute compute_;
  float clip_;
  at::Tensor normalization_;
  at::Tensor all_steps_;
};

}  // namespace springbok
