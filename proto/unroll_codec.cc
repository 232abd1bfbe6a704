#include "proto/unroll_codec.h"

#include <lz4.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

namespace springbok {
namespace {

// Rounding lets a certain action's log-probability come out just above 0.
constexpr float kLargestLogProb = 1e-4F;

// `array` is [rows][columns][width].
template <typename T, typename Field>
void ReadColumn(const T* array, int rows, int columns, int column, size_t width, Field& out) {
  out.Clear();
  for (int64_t t = 0; t < rows; ++t) {
    const T* row = array + (t * columns + column) * width;
    for (size_t i = 0; i < width; ++i) out.Add(static_cast<Field::value_type>(row[i]));
  }
}

template <typename T, typename Field>
void WriteColumn(const Field& in, int columns, int column, size_t width, T* array) {
  for (int64_t t = 0, next = 0; next < in.size(); ++t) {
    T* row = array + (t * columns + column) * width;
    for (size_t i = 0; i < width; ++i) row[i] = static_cast<T>(in[next++]);
  }
}

void Compress(std::span<const std::byte> bytes, std::string& out) {
  thread_local std::vector<char> block;
  const int size = static_cast<int>(bytes.size());
  block.resize(std::max<size_t>(block.size(), LZ4_compressBound(size)));
  out.assign(block.data(),
             LZ4_compress_default(reinterpret_cast<const char*>(bytes.data()), block.data(), size,
                                  static_cast<int>(block.size())));
}

bool Decompress(const std::string& block, std::span<std::byte> out) {
  const int size = static_cast<int>(out.size());
  return LZ4_decompress_safe(block.data(), reinterpret_cast<char*>(out.data()),
                             static_cast<int>(block.size()), size) == size;
}

template <typename Floats>
bool AllFinite(const Floats& values) {
  return std::ranges::all_of(values, [](float x) { return std::isfinite(x); });
}

absl::Status CheckFrames(const ObservationSpec& spec, std::span<const std::byte> frames) {
  if (spec.Allows(frames)) return absl::OkStatus();
  if (spec.kind == ObservationKind::kEntities) {
    return BadInput("an entity is not finite, or of a type that is out of range");
  }
  return BadInput(spec.holds_floats() ? "an observation is not finite" : "a token is out of range");
}

absl::Status CheckSizes(const wire::Unroll& unroll, const Batch& batch) {
  const Spec& spec = batch.spec();
  const int64_t steps = batch.shape().steps;
  if (unroll.log_probs_size() != steps) {
    return BadInput("it has ", unroll.log_probs_size(), " steps but --unroll_length is ", steps);
  }
  if (unroll.rewards_size() != steps + 1 || unroll.outcomes_size() != steps + 1 ||
      unroll.choices_size() != (steps + 1) * std::ssize(spec.heads) ||
      unroll.values_size() != (steps + 1) * spec.action_values() ||
      unroll.state_size() != batch.shape().state_size ||
      unroll.frames_size() != std::ssize(spec.observations)) {
    return BadInput("its arrays do not have the sizes of this run");
  }
  if (unroll.task_id() < 0 || unroll.task_id() >= batch.shape().tasks) {
    return BadInput("its task id is out of range");
  }
  return absl::OkStatus();
}

absl::Status CheckSteps(const wire::Unroll& unroll, const Spec& spec) {
  if (!AllFinite(unroll.rewards())) return BadInput("a reward is not finite");
  if (!AllFinite(unroll.values())) return BadInput("an action is not finite");
  if (!AllFinite(unroll.state())) return BadInput("its recurrent state is not finite");
  const bool discrete = spec.action_values() == 0;  // A density may exceed 1.
  for (const float log_prob : unroll.log_probs()) {
    if (!std::isfinite(log_prob) || (discrete && log_prob > kLargestLogProb)) {
      return BadInput("a log-probability is ", log_prob);
    }
  }
  const size_t heads = spec.heads.size();
  for (int t = 0; t < unroll.outcomes_size(); ++t) {
    const int outcome = unroll.outcomes(t);
    if (outcome < 0 || outcome > static_cast<int>(Outcome::kTruncated)) {
      return BadInput("a step has the unknown outcome ", outcome);
    }
    // The model ignores the action before an episode's first observation.
    const bool ignored = t == 0 && outcome != static_cast<int>(Outcome::kRunning);
    if (!ignored && !spec.Allows({unroll.choices().data() + t * heads, heads})) {
      return BadInput("an action is out of range");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckMasks(const Batch& batch, int column) {
  const Spec& spec = batch.spec();
  for (size_t head = 0; head < spec.heads.size(); ++head) {
    const int mask = spec.heads[head].mask.empty() ? -1 : spec.Find(spec.heads[head].mask);
    for (int t = 0; mask >= 0 && t < batch.shape().steps; ++t) {
      const int choice =
          batch.view().choices[batch.view().row(t + 1, column) * spec.heads.size() + head];
      if (choice != kUnused && batch.Frame(mask, t, column)[choice] == std::byte{0}) {
        return BadInput("an action is one that its mask forbids");
      }
    }
  }
  return absl::OkStatus();
}

// There must be one for each truncated step, in order.
absl::StatusOr<std::vector<FinalObservation>> DecodeFinals(const wire::Unroll& unroll, int column,
                                                           const Spec& spec) {
  const auto mismatch = [] {
    return BadInput("its final observations do not match its truncations");
  };
  std::vector<FinalObservation> finals;
  auto next = unroll.finals().begin();
  for (int step = 0; step < unroll.log_probs_size(); ++step) {
    if (unroll.outcomes(step + 1) != static_cast<int>(Outcome::kTruncated)) continue;
    if (next == unroll.finals().end() || next->step() != step ||
        next->frames_size() != std::ssize(spec.observations)) {
      return mismatch();
    }
    FinalObservation& last = finals.emplace_back(FinalObservation{step, column});
    for (int i = 0; const ObservationSpec& observation : spec.observations) {
      const auto bytes = std::as_bytes(std::span(next->frames(i++)));
      const auto& frame = last.frames.emplace_back(bytes.begin(), bytes.end());
      if (frame.size() != observation.frame_bytes()) return mismatch();
      SB_RETURN_IF_ERROR(CheckFrames(observation, frame));
    }
    ++next;
  }
  if (next != unroll.finals().end()) return mismatch();
  return finals;
}

}  // namespace

void EncodeUnroll(const Batch& batch, int column, wire::Unroll& out) {
  const Spec& spec = batch.spec();
  const BatchView& view = batch.view();
  out.set_task_id(view.tasks[column]);
  out.clear_frames();
  for (int i = 0; i < std::ssize(spec.observations); ++i) {
    Compress(batch.Frames(i, column), *out.add_frames());
  }
  const int rows = view.steps + 1;
  ReadColumn(view.choices, rows, view.columns, column, spec.heads.size(), *out.mutable_choices());
  ReadColumn(view.values, rows, view.columns, column, spec.action_values(), *out.mutable_values());
  ReadColumn(view.rewards, rows, view.columns, column, 1, *out.mutable_rewards());
  ReadColumn(view.outcomes, rows, view.columns, column, 1, *out.mutable_outcomes());
  ReadColumn(view.log_probs, view.steps, view.columns, column, 1, *out.mutable_log_probs());
  out.mutable_state()->Assign(batch.State(column).begin(), batch.State(column).end());
  out.clear_finals();
  for (const FinalObservation& last : batch.finals()) {
    if (last.column != column) continue;
    wire::Unroll::Final& message = *out.add_finals();
    message.set_step(last.step);
    for (const std::vector<std::byte>& frame : last.frames) {
      message.add_frames()->assign(reinterpret_cast<const char*>(frame.data()), frame.size());
    }
  }
}

absl::Status DecodeUnroll(const wire::Unroll& unroll, int column, Batch& batch) {
  const Spec& spec = batch.spec();
  const BatchView& view = batch.view();
  SB_RETURN_IF_ERROR(CheckSizes(unroll, batch));
  SB_RETURN_IF_ERROR(CheckSteps(unroll, spec));
  for (int i = 0; i < unroll.frames_size(); ++i) {
    if (!Decompress(unroll.frames(i), batch.Frames(i, column))) {
      return BadInput("its frames are damaged or of another size");
    }
    SB_RETURN_IF_ERROR(CheckFrames(spec.observations[i], batch.Frames(i, column)));
  }
  WriteColumn(unroll.choices(), view.columns, column, spec.heads.size(), view.choices);
  WriteColumn(unroll.values(), view.columns, column, spec.action_values(), view.values);
  WriteColumn(unroll.rewards(), view.columns, column, 1, view.rewards);
  WriteColumn(unroll.outcomes(), view.columns, column, 1, view.outcomes);
  WriteColumn(unroll.log_probs(), view.columns, column, 1, view.log_probs);
  view.tasks[column] = unroll.task_id();
  std::ranges::copy(unroll.state(), batch.State(column).begin());
  for (int t = 0; t <= view.steps; ++t) batch.LinkStacks(t, column);
  SB_RETURN_IF_ERROR(CheckMasks(batch, column));
  SB_ASSIGN_OR_RETURN(std::vector<FinalObservation> finals, DecodeFinals(unroll, column, spec));
  std::ranges::move(finals, std::back_inserter(batch.finals()));
  return absl::OkStatus();
}

}  // namespace springbok
