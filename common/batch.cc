#include "common/batch.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <utility>

namespace springbok {
namespace {

constexpr size_t kAlignment = 64;

// Places the arrays one after another from `base`, which may be null, and returns their size.
size_t LayOut(const Spec& spec, BatchShape shape, std::byte* base, BatchView& view) {
  view = {.steps = shape.steps, .columns = shape.columns};
  size_t used = 0;
  const auto place = [&]<typename T>(T*& array, size_t count) {
    array = base ? reinterpret_cast<T*>(base + used) : nullptr;
    used += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
  };
  const size_t rows = view.rows();
  const size_t columns = shape.columns;
  for (const ObservationSpec& observation : spec.observations) {
    FramePool& pool = view.observations.emplace_back();
    pool.size = int64_t{shape.columns} * (observation.stack + shape.steps);
    place(pool.frames, pool.size * observation.frame_bytes());
    place(pool.stacks, rows * observation.stack);
  }
  place(view.choices, rows * spec.heads.size());
  place(view.values, rows * spec.action_values());
  place(view.rewards, rows);
  place(view.outcomes, rows);
  place(view.log_probs, rows - columns);
  if (shape.has_logits) place(view.logits, (rows - columns) * spec.policy_width());
  place(view.state, columns * shape.state_size);
  place(view.levels, columns);
  return used;
}

std::shared_ptr<std::byte> AllocateAligned(size_t bytes) {
  constexpr std::align_val_t kAlign{kAlignment};
  return {static_cast<std::byte*>(::operator new(bytes, kAlign)),
          [](std::byte* memory) { ::operator delete(memory, kAlign); }};
}

void Move(std::span<const std::byte> from, std::byte* to) {
  std::memmove(to, from.data(), from.size());
}

}  // namespace

Batch::Batch(Spec spec, BatchShape shape, const Allocator& allocate)
    : spec_(std::move(spec)),
      shape_(shape),
      size_(BytesFor(spec_, shape)),
      memory_(allocate ? allocate(size_) : AllocateAligned(size_)),
      view_(ViewAt(memory_.get())),
      heads_(spec_.heads.size()),
      action_values_(spec_.action_values()),
      logits_width_(shape.has_logits ? spec_.policy_width() : 0) {
  for (const ObservationSpec& observation : spec_.observations) {
    const size_t bytes = observation.frame_bytes();
    layouts_.push_back({view_.observations[layouts_.size()].frames, bytes,
                        (observation.stack + shape.steps) * bytes, observation.stack});
    has_stacks_ |= observation.stack > 1;
  }
  std::memset(memory_.get(), 0, size_);
  for (int column = 0; column < shape.columns; ++column) {
    BeginEpisode(column);
    for (int t = 0; t <= shape.steps; ++t) LinkColumn(t, column);
  }
}

size_t Batch::BytesFor(const Spec& spec, BatchShape shape) {
  BatchView unused;
  return LayOut(spec, shape, nullptr, unused);
}

BatchView Batch::ViewAt(std::byte* base) const {
  BatchView view;
  LayOut(spec_, shape_, base, view);
  return view;
}

void Batch::ViewStep(int t, Columns columns, BatchView& out) const {
  out = view_;
  out.steps = 0;
  out.log_probs = out.logits = nullptr;
  out.columns = columns.count;
  out.state = State(columns.first).data();
  out.levels += columns.first;
  const int64_t row = view_.row(t, columns.first);
  for (size_t i = 0; i < out.observations.size(); ++i) {
    out.observations[i].stacks += row * spec_.observations[i].stack;
  }
  out.choices += row * heads_;
  out.values += row * action_values_;
  out.rewards += row;
  out.outcomes += row;
}

std::span<float> Batch::State(int column) const {
  const size_t size = shape_.state_size;
  return {view_.state + column * size, size};
}

std::span<const std::byte> Batch::StackedFrame(int observation, int t, int column, int k) const {
  const FrameLayout& layout = layouts_[observation];
  const int32_t* stack =
      view_.observations[observation].stacks + view_.row(t, column) * layout.stack;
  return {layout.first + stack[k] * layout.bytes, layout.bytes};
}

// Without stacking, an observation is always the same frame of the pool.
void Batch::LinkStacks(int t, Columns columns) {
  for (int column = columns.first; has_stacks_ && column < columns.end(); ++column)
    LinkColumn(t, column);
}

void Batch::LinkColumn(int t, int column) {
  const int64_t row = view_.row(t, column);
  for (size_t i = 0; i < spec_.observations.size(); ++i) {
    const int depth = spec_.observations[i].stack;
    int32_t* stack = view_.observations[i].stacks + row * depth;
    const int32_t first = column * (depth + shape_.steps);
    if (t == 0) {
      std::iota(stack, stack + depth, first);
      continue;
    }
    std::fill_n(stack, depth, first + depth - 1 + t);
    if (view_.outcomes[row] == Outcome::kRunning) {
      std::copy_n(stack - int64_t{shape_.columns} * depth + 1, depth - 1, stack);
    }
  }
}

void Batch::BeginEpisode(int column) {
  for (int i = 0; const ObservationSpec& spec : spec_.observations) {
    for (int k = 0; k + 1 < spec.stack; ++k) {
      Move(Frame(i, 0, column), &Frames(i, column)[k * spec.frame_bytes()]);
    }
    ++i;
  }
  const size_t heads = spec_.heads.size();
  std::fill_n(view_.choices + column * heads, heads, kUnused);
  view_.rewards[column] = 0;
  view_.outcomes[column] = Outcome::kTerminated;
  std::ranges::fill(State(column), 0.0F);
}

void Batch::CopyStep(const Batch& from, int t, int from_column, int column) {
  // Within one batch, frame k of a stack never lies before slot k, so none is overwritten early.
  for (int i = 0; const FrameLayout& layout : layouts_) {
    for (int k = 0; k < layout.stack; ++k)
      Move(from.StackedFrame(i, t, from_column, k), &Frames(i, column)[k * layout.bytes]);
    ++i;
  }
  CopyRow(from, from.view_.row(t, from_column), column);
  view_.levels[column] = from.view_.levels[from_column];
}

void Batch::CopyRow(const Batch& from, int64_t from_row, int64_t row) {
  for (size_t i = 0; i < heads_; ++i)
    view_.choices[row * heads_ + i] = from.view_.choices[from_row * heads_ + i];
  for (size_t i = 0; i < action_values_; ++i)
    view_.values[row * action_values_ + i] = from.view_.values[from_row * action_values_ + i];
  view_.rewards[row] = from.view_.rewards[from_row];
  view_.outcomes[row] = from.view_.outcomes[from_row];
}

void Batch::CopyPolicy(const Batch& from, int64_t from_row, int64_t row) {
  view_.log_probs[row] = from.view_.log_probs[from_row];
  for (int i = 0; i < logits_width_; ++i)
    view_.logits[row * logits_width_ + i] = from.view_.logits[from_row * logits_width_ + i];
}

void Batch::CopyFrames(const Batch& from, int t, int from_column, int to_t, int column) {
  for (int i = 0; i < std::ssize(layouts_); ++i)
    Move(from.Frame(i, t, from_column), Frame(i, to_t, column).data());
}

void Batch::CopyTransition(const Batch& from, int t, int from_column, int to_t, int column) {
  CopyPolicy(from, from.view_.row(t, from_column), view_.row(to_t, column));
  CopyRow(from, from.view_.row(t + 1, from_column), view_.row(to_t + 1, column));
  CopyFrames(from, t + 1, from_column, to_t + 1, column);
}

void Batch::CopyColumn(const Batch& from, int from_column, int column) {
  for (int i = 0; i < std::ssize(layouts_); ++i)
    Move(from.Frames(i, from_column), Frames(i, column).data());
  for (int t = 0; t <= shape_.steps; ++t)
    CopyRow(from, from.view_.row(t, from_column), view_.row(t, column));
  for (int t = 0; t < shape_.steps; ++t)
    CopyPolicy(from, from.view_.row(t, from_column), view_.row(t, column));
  std::ranges::copy(from.State(from_column), State(column).begin());
  view_.levels[column] = from.view_.levels[from_column];
}

Batch Batch::GatherFinals(const Allocator& allocate, int least_columns) const {
  const int columns = std::max(static_cast<int>(finals_.size()), least_columns);
  Batch out(spec_, {0, columns, shape_.state_size}, allocate);
  for (int column = 0; const FinalObservation& last : finals_) {
    // The step comes from row t + 1, but the frames there belong to the next episode.
    out.CopyStep(*this, last.step + 1, last.column, column);
    out.view_.outcomes[column] = Outcome::kRunning;
    for (int i = 0; const ObservationSpec& spec : spec_.observations) {
      for (int k = 1; k < spec.stack; ++k) {
        Move(StackedFrame(i, last.step, last.column, k),
             &out.Frames(i, column)[(k - 1) * spec.frame_bytes()]);
      }
      Move(last.frames[i], out.Frame(i, 0, column).data());
      ++i;
    }
    ++column;
  }
  return out;
}

}  // namespace springbok
