#pragma once

#include <memory>

#include "kernels/input.h"
#include "model/parameters.h"

namespace springbok {

// Runs a TorsoPlan. The plan and the parameters must outlive it.
class Torso {
 public:
  virtual ~Torso() = default;

  // Returns float32 features, [rows, features]. With `training`, keeps what Backward needs, and the
  // memory behind `input` must stay as it is until then. Other passes may come in between.
  virtual at::Tensor Forward(const kernels::InputArgs& input, bool training) = 0;
  // Overwrites the gradients of this torso's parameters. `d_features` may have fewer rows than the
  // last training pass: the later ones have no gradient.
  virtual void Backward(const at::Tensor& d_features) = 0;
};

// LibTorch operations and autograd, on any device, after those layers that ResidualStacks takes.
std::unique_ptr<Torso> MakeTorchTorso(const TorsoPlan& plan, const Compute& compute,
                                      Parameters& parameters);
// oneDNN primitives on the CPU, a few rows at a time so that they stay in the cache. The plan must
// have no layer norm.
std::unique_ptr<Torso> MakeDnnlTorso(const TorsoPlan& plan, const Compute& compute,
                                     Parameters& parameters);

// Whichever of those two suits the device and the plan.
inline std::unique_ptr<Torso> MakeTorso(const TorsoPlan& plan, const Compute& compute,
                                        Parameters& parameters) {
  const auto make = compute.device_path || plan.has_layer_norm() ? MakeTorchTorso : MakeDnnlTorso;
  return make(plan, compute, parameters);
}

// The plan's script, in float32, under autograd.
std::unique_ptr<Torso> MakeScriptTorso(const Plan& plan, const TorsoPlan& torso,
                                       const Compute& compute, Parameters& parameters);

}  // namespace springbok
