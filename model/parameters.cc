#include "model/parameters.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linalg_qr.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/sum.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "common/random.h"

namespace springbok {
namespace {

// Orthogonal initialisation (Saxe, McClelland and Ganguli): orthonormal rows or columns, whichever
// are fewer.
at::Tensor Orthogonal(int64_t rows, int64_t columns, const at::Generator& generator) {
  const auto [q, r] =
      at::linalg_qr(at::randn({std::max(rows, columns), std::min(rows, columns)}, generator));
  const at::Tensor uniform = q.mul(r.diagonal().sign());
  return rows < columns ? uniform.t() : uniform;
}

}  // namespace

Parameters::Parameters(const Plan& plan, const Compute& compute)
    : plan_(plan),
      compute_(compute),
      master_(at::empty({plan.total_size}, Floats(compute))),
      matrices_(compute.bfloat16 ? at::empty({plan.matrices_size}, TorsoNumbers(compute))
                                 : master_.narrow(0, 0, plan.matrices_size)) {
  for (int i = 0; const ParameterInfo& info : plan.parameters) {
    weights_.push_back(View(info.role == Role::kMatrix ? matrices_ : master_, i++));
  }
}

at::Tensor Parameters::View(const at::Tensor& flat, int index) const {
  const ParameterInfo& info = plan_.parameters[index];
  return flat.narrow(0, info.offset, info.size()).view(info.shape);
}

void Parameters::Initialize(uint64_t seed) {
  // The generator reads only a seed's low 32 bits.
  const at::Generator generator = at::detail::createCPUGenerator(MixSeed({seed}));
  master_.zero_();
  for (int i = 0; const ParameterInfo& info : plan_.parameters) {
    const at::Tensor weight = View(master_, i++);
    weight.fill_(info.fill);
    if (info.gain == 0) continue;
    const int64_t rows = info.shape[0];
    weight.view({rows, -1}).copy_(Orthogonal(rows, info.size() / rows, generator).mul(info.gain));
  }
  for (const TorsoPlan& torso : plan_.torsos) {
    if (!torso.is_script()) continue;
    for (int i = torso.layers[0].weight;
         const Script::Parameter& saved : plan_.options.script->parameters()) {
      View(master_, i++).copy_(Borrow(saved.values.data(), saved.shape));
    }
  }
  InitializeDeviations();
  // The forget gates start open, as in scalable_agent.
  const auto open = [&](const LstmPlan& lstm) {
    Weight(lstm.input.bias).narrow(0, lstm.units, lstm.units).fill_(1);
  };
  if (plan_.options.use_lstm) open(plan_.lstm);
  for (const ReaderPlan& reader : plan_.readers) open(reader.lstm);
  Commit();
}

void Parameters::InitializeDeviations() {
  const int values = plan_.spec.action_values();
  if (values == 0) return;
  const ModelOptions& options = plan_.options;
  const double log_deviation = std::log(options.initial_deviation);
  const double limit = log_deviation < 0 ? options.log_deviation_below() : kLogDeviationAbove;
  Weight(plan_.policy.bias).slice(0, -values).fill_(limit * std::atanh(log_deviation / limit));
  if (!options.state_dependent_deviation) Weight(plan_.policy.weight).slice(0, -values).zero_();
}

void Parameters::Commit() {
  if (compute_.bfloat16) matrices_.copy_(master_.narrow(0, 0, plan_.matrices_size));
  ++version_;
}

const at::Tensor& Parameters::gradients() {
  if (gradients_.defined()) return gradients_;
  gradients_ = at::zeros({plan_.trained_size}, Floats(compute_));
  for (int i = 0; i < std::ssize(plan_.parameters); ++i) {
    const bool trained = plan_.parameters[i].role != Role::kStatistic;
    gradient_views_.push_back(trained ? View(gradients_, i) : at::Tensor());
  }
  return gradients_;
}

const at::Tensor& Parameters::Gradient(int index) {
  gradients();
  return gradient_views_[index];
}

void Parameters::StoreLinearGradients(const Linear& linear, const at::Tensor& x,
                                      const at::Tensor& d_y) {
  at::Tensor d_weight = Gradient(linear.weight);
  at::Tensor d_bias = Gradient(linear.bias);
  at::mm_out(d_weight, d_y.t(), x);
  at::sum_out(d_bias, d_y, 0);
}

void Parameters::Load(const Published& weights) {
  matrices_.copy_(weights[0]);
  master_.slice(0, plan_.matrices_size).copy_(weights[1]);
  ++version_;
}

absl::Status Parameters::Unpack(std::string_view bytes, bool bfloat16_matrices) {
  const int64_t size = plan_.matrices_size;
  const int64_t expected = 4 * plan_.total_size - (bfloat16_matrices ? 2 * size : 0);
  if (std::ssize(bytes) != expected)
    return Failure("the weights have ", bytes.size(), " bytes, but this model's have ", expected);
  // Copy misaligned bytes. ZeroMQ leaves a small frame at any offset in its receive buffer.
  std::string aligned;
  if (reinterpret_cast<uintptr_t>(bytes.data()) % alignof(float) != 0) bytes = aligned = bytes;
  const auto* floats = reinterpret_cast<const float*>(bytes.data());
  Load({bfloat16_matrices ? Borrow(reinterpret_cast<const at::BFloat16*>(floats), {size})
                          : Borrow(floats, {size}),
        Borrow(floats + (bfloat16_matrices ? size / 2 : size), {plan_.total_size - size})});
  return absl::OkStatus();
}

}  // namespace springbok
