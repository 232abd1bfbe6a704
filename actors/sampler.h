#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "common/random.h"
#include "common/spec.h"
#include "common/status.h"
#include "common/step.h"

namespace springbok {

struct Sampling {
  float log_deviation_below = kLogDeviationBelow;  // The model's.
  bool greedy = false;  // Takes each head's likeliest choice, and each Gaussian's mean.
};

// Where the actions of several games go. Each array has a row for each game.
struct SampledActions {
  int32_t* choices = nullptr;  // kUnused for each head that the action does not use.
  float* values = nullptr;
  float* log_probs = nullptr;  // Of the joint action.
};

// Draws the actions of many games at once, each from its own random stream.
class Sampler {
 public:
  explicit Sampler(Spec spec, const Sampling& sampling = {})
      : spec_(std::move(spec)), sampling_(sampling), width_(spec_.policy_width()) {}

  void set_sampling(const Sampling& sampling) { sampling_ = sampling; }
  // `logits` has a row for each stream.
  absl::Status Draw(std::span<const float> logits, std::span<Random> streams,
                    const SampledActions& out);

 private:
  // `logits` points at the head's first, in the first row.
  absl::Status DrawHead(int index, const float* logits, std::span<Random> streams,
                        const SampledActions& out);
  void DrawValues(const float* logits, std::span<Random> streams, const SampledActions& out);

  Spec spec_;
  Sampling sampling_;
  int64_t width_;
  // For the head that is being drawn: the rows that use it, and numbers for each.
  std::vector<int64_t> rows_;
  std::vector<float> largest_;
  std::vector<float> totals_;
  std::vector<float> scratch_;
};

}  // namespace springbok
