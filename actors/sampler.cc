#include "actors/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/sampling.h"

namespace springbok {
namespace {

// The first choice at which the running sum of the weights exceeds `share` of their total. One
// without weight is never that. Counts instead of searching, as a branch would often be
// mispredicted.
int32_t Choose(std::span<const float> weights, double total, double share) {
  const double drawn = share * total;
  int32_t choice = 0;
  double sum = 0;
  for (const float weight : weights.first(weights.size() - 1)) choice += (sum += weight) <= drawn;
  return choice;
}

}  // namespace

absl::Status Sampler::Draw(std::span<const float> logits, std::span<Random> streams,
                           const SampledActions& out) {
  const std::span<float> log_probs(out.log_probs, streams.size());
  std::ranges::fill(log_probs, 0.0F);
  std::fill_n(out.choices, streams.size() * spec_.heads.size(), kUnused);
  const float* next = logits.data();
  for (int index = 0; index < std::ssize(spec_.heads); ++index) {
    if (spec_.heads[index].kind == HeadKind::kGaussian) continue;
    SB_RETURN_IF_ERROR(DrawHead(index, next, streams, out));
    next += spec_.heads[index].size;
  }
  if (spec_.action_values() > 0) DrawValues(next, streams, out);
  if (std::ranges::all_of(log_probs, [](float x) { return std::isfinite(x); }))
    return absl::OkStatus();
  return Failure("the policy's outputs are not finite");
}

absl::Status Sampler::DrawHead(int index, const float* logits, std::span<Random> streams,
                               const SampledActions& out) {
  const HeadSpec& head = spec_.heads[index];
  const int64_t heads = std::ssize(spec_.heads);
  const int64_t size = head.size;
  rows_.resize(streams.size());
  std::iota(rows_.begin(), rows_.end(), 0);
  if (!head.used_with.empty())
    std::erase_if(rows_, [&](int64_t row) { return !head.UsedWith(out.choices[row * heads]); });
  const int64_t count = std::ssize(rows_);
  largest_.resize(count);
  totals_.resize(count);
  scratch_.resize(count * size);
  for (int64_t i = 0; i < count; ++i) {
    const float* own = logits + rows_[i] * width_;
    float largest = own[0];
    for (int64_t k = 1; k < size; ++k) largest = std::max(largest, own[k]);
    if (largest <= kMaskedLogit)
      return Failure("the mask of action head ", head.name, " allows none of its choices");
    for (int64_t k = 0; k < size; ++k) scratch_[i * size + k] = own[k] - largest;
    largest_[i] = largest;
  }
  kernels::Exponentials(scratch_);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = rows_[i];
    const float* own = logits + row * width_;
    const std::span<const float> weights(&scratch_[i * size], size);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    const int32_t choice = sampling_.greedy
                               ? static_cast<int32_t>(std::max_element(own, own + size) - own)
                               : Choose(weights, total, streams[row].Uniform());
    out.choices[row * heads + index] = choice;
    out.log_probs[row] += own[choice] - largest_[i];
    totals_[i] = static_cast<float>(total);
  }
  kernels::Logarithms(totals_);
  for (int64_t i = 0; i < count; ++i) out.log_probs[rows_[i]] -= totals_[i];
  return absl::OkStatus();
}

void Sampler::DrawValues(const float* logits, std::span<Random> streams,
                         const SampledActions& out) {
  const int64_t size = spec_.action_values();
  const int64_t count = std::ssize(streams) * size;
  scratch_.resize(5 * count);
  float* const means = scratch_.data();
  float* const outputs = means + count;
  float* const radii = outputs + count;
  float* const angles = radii + count;
  float* const log_probs = angles + count;
  for (int64_t i = 0; Random& stream : streams) {
    for (int64_t k = 0; k < size; ++k, ++i) {
      means[i] = logits[k];
      outputs[i] = logits[size + k];
      radii[i] = sampling_.greedy ? 1 : static_cast<float>(1 - stream.Uniform());
      angles[i] = sampling_.greedy ? 0 : static_cast<float>(stream.Uniform());
    }
    logits += width_;
  }
  kernels::DrawGaussians(
      {count, sampling_.log_deviation_below, means, outputs, radii, angles, out.values, log_probs});
  for (int64_t row = 0; row < std::ssize(streams); ++row)
    out.log_probs[row] +=
        std::accumulate(log_probs + row * size, log_probs + (row + 1) * size, 0.0);
}

}  // namespace springbok
