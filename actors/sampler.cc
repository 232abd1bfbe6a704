#include "actors/sampler.h"

#include <algorithm>
#include <cmath>

namespace springbok {
namespace {

absl::StatusOr<double> SampleHead(const HeadSpec& head, std::span<const float> logits, bool greedy,
                                  Random& random, int32_t& choice) {
  const double largest = std::ranges::max(logits);
  if (largest <= kMaskedLogit) {
    return Failure("the mask of action head ", head.name, " allows none of its choices");
  }
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  if (!std::isfinite(total)) return Failure("the policy's logits are not finite");
  if (greedy) {
    choice = static_cast<int32_t>(std::ranges::max_element(logits) - logits.begin());
    return -std::log(total);
  }
  // Only a choice with some weight is ever taken, whatever the rounding.
  double remaining = random.Uniform() * total;
  for (int i = 0; i < head.size && remaining >= 0; ++i) {
    const double weight = std::exp(logits[i] - largest);
    if (weight > 0) choice = i;
    remaining -= weight;
  }
  return logits[choice] - largest - std::log(total);
}

// Of the value as it is rounded, which is what the learner will see.
double SampleValue(double mean, double output, const Sampling& sampling, Random& random,
                   float& value) {
  const double limit = output < 0 ? sampling.log_deviation_below : kLogDeviationAbove;
  const double deviation = std::exp(limit * std::tanh(output / limit));
  value = static_cast<float>(sampling.greedy ? mean : mean + deviation * random.Normal());
  return -0.5 * std::pow((value - mean) / deviation, 2) -
         std::log(deviation * std::sqrt(2 * std::numbers::pi));
}

}  // namespace

absl::StatusOr<float> SampleAction(const Spec& spec, std::span<const float> logits, Random& random,
                                   std::span<int32_t> choices, std::span<float> values,
                                   const Sampling& sampling) {
  double log_prob = 0;
  for (size_t i = 0; const HeadSpec& head : spec.heads) {
    int32_t& choice = choices[i++];
    choice = kUnused;
    if (head.kind == HeadKind::kGaussian) continue;
    if (head.UsedWith(choices[0])) {
      SB_ASSIGN_OR_RETURN(const double part, SampleHead(head, logits.first(head.size),
                                                        sampling.greedy, random, choice));
      log_prob += part;
    }
    logits = logits.subspan(head.size);
  }
  for (size_t i = 0; i < values.size(); ++i)
    log_prob += SampleValue(logits[i], logits[values.size() + i], sampling, random, values[i]);
  if (!std::isfinite(log_prob)) return Failure("the policy's outputs are not finite");
  return static_cast<float>(log_prob);
}

}  // namespace springbok
