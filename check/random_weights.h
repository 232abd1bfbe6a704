#pragma once

#include <cstdint>
#include <span>

#include "common/random.h"
#include "model/plan.h"

namespace springbok {

// A nearly uniform policy, or a bias or a mean of 0, would hide faults from a comparison. This
// multiplies the policy layer of newly initialised `weights` by `policy_gain`, and adds noise to
// the biases and the statistics.
inline void RandomizeWeights(const Plan& plan, uint64_t seed, float policy_gain,
                             std::span<float> weights) {
  Random random(seed);
  for (const ParameterInfo& info : plan.parameters) {
    const bool is_policy = info.name == "policy.weight";
    const bool is_bias = info.name.ends_with(".bias");
    for (float& weight : weights.subspan(info.offset, info.size())) {
      const auto uniform = static_cast<float>(random.Uniform());
      if (is_policy) weight *= policy_gain;
      if (is_bias) weight += 0.2F * uniform - 0.1F;
      if (info.role == Role::kStatistic) weight += uniform;
    }
  }
}

}  // namespace springbok
