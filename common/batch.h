// Unrolls side by side in one block of memory. An actor fills one, a column for each environment;
// the learner fills one, a column for each unroll that it received.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common/spec.h"
#include "common/step.h"

namespace springbok {

struct BatchShape {
  int steps = 0;            // T actions, so T + 1 observations. 0: one observation and no action.
  int columns = 1;          // B.
  int state_size = 0;       // Floats of recurrent state.
  int levels = 1;           // Level ids are below this.
  bool has_logits = false;  // The actor's whole policy at each step, which a trust region needs.
};

// Neighbouring columns of a block or a batch.
struct Columns {
  int first = 0;
  int count = 0;

  int end() const { return first + count; }
};

// One observation tensor of a batch.
struct FramePool {
  std::byte* frames = nullptr;  // [B][stack + T] frames; the first `stack` make observation 0.
  int32_t* stacks = nullptr;    // [T + 1][B][stack]: which frames make each observation.
  int64_t size = 0;             // How many frames there are.
};

// Pointers into a batch, on the host or a device. Row t of `choices`, `values`, `rewards` and
// `outcomes` is the step that led to observation t, so row 0 belongs to the unroll before.
struct BatchView {
  int steps = 0;
  int columns = 0;
  std::vector<FramePool> observations;
  int32_t* choices = nullptr;   // [T + 1][B][heads]
  float* values = nullptr;      // [T + 1][B][action values]
  float* rewards = nullptr;     // [T + 1][B], raw.
  Outcome* outcomes = nullptr;  // [T + 1][B]. Unless kRunning, observation t begins an episode.
  float* log_probs = nullptr;   // [T][B]: of the joint action taken at observation t.
  float* logits = nullptr;      // [T][B][logits_width()]: that it was drawn from.
  float* state = nullptr;       // [B][state size]: fed into observation 0.
  int32_t* levels = nullptr;    // [B]: which level each column is from.

  int64_t rows() const { return int64_t{steps + 1} * columns; }
  int64_t row(int t, int column) const { return int64_t{t} * columns + column; }
};

// The last observation of an episode that was truncated by the action at observation `step`.
struct FinalObservation {
  int step = 0;
  int column = 0;
  std::vector<std::vector<std::byte>> frames;  // One frame of each observation tensor.
};

class Batch {
 public:
  // Returns memory aligned to 64 bytes; the learner's is pinned when it feeds a GPU.
  using Allocator = std::function<std::shared_ptr<std::byte>(size_t bytes)>;

  // Every column starts at the beginning of an episode.
  Batch(Spec spec, BatchShape shape, const Allocator& allocate = {});
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  static size_t BytesFor(const Spec& spec, BatchShape shape);

  const Spec& spec() const { return spec_; }
  const BatchShape& shape() const { return shape_; }
  const BatchView& view() const { return view_; }
  Columns all_columns() const { return {0, shape_.columns}; }
  bool has_stacks() const { return has_stacks_; }     // Of more than one frame.
  int logits_width() const { return logits_width_; }  // 0 unless the shape has them.
  std::span<std::byte> bytes() const { return {memory_.get(), size_}; }
  std::vector<FinalObservation>& finals() { return finals_; }
  const std::vector<FinalObservation>& finals() const { return finals_; }

  // The view of a copy of bytes() that starts at `base`.
  BatchView ViewAt(std::byte* base) const;
  // Sets `out` to observation t of these columns, with the batch's `state`. Reuses its memory.
  void ViewStep(int t, Columns columns, BatchView& out) const;

  // All stack + T frames of one column.
  std::span<std::byte> Frames(int observation, int column) const {
    const FrameLayout& layout = layouts_[observation];
    return {layout.first + column * layout.column_bytes, layout.column_bytes};
  }
  // The newest frame of observation t.
  std::span<std::byte> Frame(int observation, int t, int column) const {
    const FrameLayout& layout = layouts_[observation];
    return Frames(observation, column).subspan((layout.stack - 1 + t) * layout.bytes, layout.bytes);
  }
  std::span<float> State(int column) const;
  // The choices and the values of the action that led to observation t.
  std::span<int32_t> Choices(int t, int column) const {
    return {view_.choices + view_.row(t, column) * heads_, heads_};
  }
  std::span<float> Values(int t, int column) const {
    return {view_.values + view_.row(t, column) * action_values_, action_values_};
  }

  // Works out the stacks of observation t from its outcome and from observation t - 1. An
  // episode's first stack repeats its first frame.
  void LinkStacks(int t, Columns columns);
  // Makes observation 0 the first of an episode: its frame fills the stack, and the state is 0.
  void BeginEpisode(int column);
  // Makes observation t of `from`, and the step that led to it, our observation 0. `from` may be
  // this batch. The state is not copied.
  void CopyStep(const Batch& from, int t, int from_column, int column);
  // These three are for batches without stacks. They copy observation t; step t and the observation
  // that it led to; and a whole column but for its final observations.
  void CopyFrames(const Batch& from, int t, int from_column, int to_t, int column);
  void CopyTransition(const Batch& from, int t, int from_column, int to_t, int column);
  void CopyColumn(const Batch& from, int from_column, int column);
  // A batch with one final observation in each column, stacked as if its episode had gone on. The
  // state is left at 0. Blank columns pad it to `least_columns`.
  Batch GatherFinals(const Allocator& allocate = {}, int least_columns = 0) const;

 private:
  // Where one observation tensor's frames are.
  struct FrameLayout {
    std::byte* first;
    size_t bytes;  // Of one frame.
    size_t column_bytes;
    int stack;
  };

  void LinkColumn(int t, int column);
  // Copies the action, the reward and the outcome of one row.
  void CopyRow(const Batch& from, int64_t from_row, int64_t row);
  // Copies the log-probability and the logits of one row.
  void CopyPolicy(const Batch& from, int64_t from_row, int64_t row);
  std::span<const std::byte> StackedFrame(int observation, int t, int column, int k) const;

  Spec spec_;
  BatchShape shape_;
  size_t size_;
  std::shared_ptr<std::byte> memory_;
  BatchView view_;
  // From the spec, for the calls that are made at every step of every game.
  std::vector<FrameLayout> layouts_;
  size_t heads_;
  size_t action_values_;
  int logits_width_;
  bool has_stacks_ = false;
  std::vector<FinalObservation> finals_;
};

}  // namespace springbok
