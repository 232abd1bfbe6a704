#include "proto/column_checks.h"

#include <algorithm>
#include <cmath>

namespace springbok {
namespace {

// Rounding lets a certain action's log-probability come out just above 0.
constexpr float kLargestLogProb = 1e-4F;

// Row t of these columns, in an array of [rows][the batch's columns][width].
template <typename T>
std::span<const T> RowOf(const T* array, const BatchView& view, int t, Columns columns,
                         size_t width = 1) {
  return {array + view.row(t, columns.first) * width, columns.count * width};
}

bool AllFinite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float x) { return std::isfinite(x); });
}

absl::Status CheckFrames(const ObservationSpec& spec, std::span<const std::byte> frames) {
  if (spec.Allows(frames)) return absl::OkStatus();
  if (spec.kind == ObservationKind::kEntities) {
    return BadInput("an entity is not finite, or of a type that is out of range");
  }
  return BadInput(spec.holds_floats() ? "an observation is not finite" : "a token is out of range");
}

absl::Status CheckNumbers(const Batch& batch, Columns columns) {
  const BatchView& view = batch.view();
  const int gaussians = batch.spec().action_values();
  if (!AllFinite(RowOf(view.state, view, 0, columns, batch.shape().state_size)))
    return BadInput("its recurrent state is not finite");
  for (const int32_t level : RowOf(view.levels, view, 0, columns)) {
    if (level < 0 || level >= batch.shape().levels) return BadInput("its level id is out of range");
  }
  for (int t = 0; t <= view.steps; ++t) {
    if (!AllFinite(RowOf(view.rewards, view, t, columns)))
      return BadInput("a reward is not finite");
    if (!AllFinite(RowOf(view.values, view, t, columns, gaussians)))
      return BadInput("an action is not finite");
    if (t == view.steps) break;
    if (!AllFinite(RowOf(view.logits, view, t, columns, batch.logits_width())))
      return BadInput("a logit is not finite");
    for (const float log_prob : RowOf(view.log_probs, view, t, columns)) {
      // The density of a Gaussian may exceed 1.
      if (!std::isfinite(log_prob) || (gaussians == 0 && log_prob > kLargestLogProb))
        return BadInput("a log-probability is ", log_prob);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckActions(const Batch& batch, Columns columns) {
  const BatchView& view = batch.view();
  for (int t = 0; t <= view.steps; ++t) {
    for (int column = columns.first; column < columns.end(); ++column) {
      const Outcome outcome = view.outcomes[view.row(t, column)];
      if (outcome > Outcome::kTruncated)
        return BadInput("a step has the unknown outcome ", static_cast<int>(outcome));
      // The model ignores the action before an episode's first observation.
      const bool ignored = t == 0 && outcome != Outcome::kRunning;
      if (!ignored && !batch.spec().Allows(batch.Choices(t, column)))
        return BadInput("an action is out of range");
    }
  }
  return absl::OkStatus();
}

// Needs actions that are in range.
absl::Status CheckMasks(const Batch& batch, Columns columns) {
  const Spec& spec = batch.spec();
  for (size_t head = 0; head < spec.heads.size(); ++head) {
    if (spec.heads[head].mask.empty()) continue;
    const int mask = spec.Find(spec.heads[head].mask);
    for (int t = 0; t < batch.shape().steps; ++t) {
      for (int column = columns.first; column < columns.end(); ++column) {
        const int choice = batch.Choices(t + 1, column)[head];
        if (choice != kUnused && batch.Frame(mask, t, column)[choice] == std::byte{0})
          return BadInput("an action is one that its mask forbids");
      }
    }
  }
  return absl::OkStatus();
}

// There must be one final observation for each truncated step. No two are of the same step.
absl::Status CheckFinals(const Batch& batch, Columns columns,
                         std::span<const FinalObservation> finals) {
  const BatchView& view = batch.view();
  int64_t truncations = 0;
  for (int t = 1; t <= view.steps; ++t)
    truncations += std::ranges::count(RowOf(view.outcomes, view, t, columns), Outcome::kTruncated);
  const auto is_truncation = [&](const FinalObservation& last) {
    return view.outcomes[view.row(last.step + 1, last.column)] == Outcome::kTruncated;
  };
  if (truncations != std::ssize(finals) || !std::ranges::all_of(finals, is_truncation))
    return BadInput("its final observations do not match its truncations");
  for (const FinalObservation& last : finals) {
    for (size_t i = 0; i < last.frames.size(); ++i)
      SB_RETURN_IF_ERROR(CheckFrames(batch.spec().observations[i], last.frames[i]));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckColumns(const Batch& batch, Columns columns,
                          std::span<const FinalObservation> finals) {
  SB_RETURN_IF_ERROR(CheckNumbers(batch, columns));
  SB_RETURN_IF_ERROR(CheckActions(batch, columns));
  for (int i = 0; const ObservationSpec& observation : batch.spec().observations) {
    const std::span<const std::byte> first = batch.Frames(i++, columns.first);
    SB_RETURN_IF_ERROR(CheckFrames(observation, {first.data(), first.size() * columns.count}));
  }
  SB_RETURN_IF_ERROR(CheckMasks(batch, columns));
  return CheckFinals(batch, columns, finals);
}

}  // namespace springbok
