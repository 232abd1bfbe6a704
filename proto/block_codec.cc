#include "proto/block_codec.h"

#include <lz4.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "proto/column_checks.h"

namespace springbok {
namespace {

// Up to this size, compressing a frame takes longer than sending it.
constexpr size_t kLargestRawFrameBytes = 64;

using Ranges = std::span<const Columns>;

// The shape of an array that is [rows][columns][width].
struct ArrayShape {
  int rows = 1;
  int64_t width = 1;
};

template <typename T>
void Gather(const T* array, ArrayShape shape, int columns, Ranges ranges,
            google::protobuf::RepeatedField<T>& out) {
  for (int64_t t = 0; t < shape.rows && shape.width > 0; ++t) {
    for (const Columns& range : ranges) {
      const T* first = array + (t * columns + range.first) * shape.width;
      out.Add(first, first + range.count * shape.width);
    }
  }
}

void GatherOutcomes(const BatchView& view, Ranges ranges, std::string& out) {
  for (int t = 0; t <= view.steps; ++t) {
    for (const Columns& range : ranges) {
      for (const Outcome outcome : std::span(view.outcomes + view.row(t, range.first), range.count))
        out.push_back(static_cast<char>(outcome));
    }
  }
}

void GatherFrames(const Batch& batch, int observation, Ranges ranges, bool compress,
                  wire::Block::Frames& out) {
  thread_local std::vector<char> scratch;  // Growing `data` instead would fill it with zeros.
  const size_t size = batch.Frames(observation, 0).size();
  if (compress) scratch.resize(std::max<size_t>(scratch.size(), LZ4_compressBound(size)));
  std::string& data = *out.mutable_data();
  for (const Columns& range : ranges) {
    const auto* frames =
        reinterpret_cast<const char*>(batch.Frames(observation, range.first).data());
    if (!compress) data.append(frames, size * range.count);
    for (int i = 0; compress && i < range.count; ++i) {
      data.append(scratch.data(),
                  LZ4_compress_default(frames + i * size, scratch.data(), static_cast<int>(size),
                                       static_cast<int>(scratch.size())));
      out.add_ends(static_cast<uint32_t>(data.size()));
    }
  }
}

std::pair<int, int> PlaceOf(const wire::Block::Final& last) { return {last.column(), last.step()}; }

void GatherFinals(const Batch& batch, Ranges ranges, wire::Block& out) {
  for (int first = 0; const Columns& range : ranges) {
    for (const FinalObservation& last : batch.finals()) {
      if (last.column < range.first || last.column >= range.end()) continue;
      wire::Block::Final& message = *out.add_finals();
      message.set_column(first + last.column - range.first);
      message.set_step(last.step);
      for (const std::vector<std::byte>& frame : last.frames)
        message.add_frames()->assign(reinterpret_cast<const char*>(frame.data()), frame.size());
    }
    first += range.count;
  }
  std::sort(out.mutable_finals()->pointer_begin(), out.mutable_finals()->pointer_end(),
            [](const auto* a, const auto* b) { return PlaceOf(*a) < PlaceOf(*b); });
}

bool FramesFit(const wire::Block::Frames& frames, int columns, size_t column_bytes) {
  if (frames.ends().empty()) return frames.data().size() == columns * column_bytes;
  return frames.ends_size() == columns && std::ranges::is_sorted(frames.ends()) &&
         frames.ends(columns - 1) == frames.data().size();
}

bool FinalsFit(const wire::Block& block, const Batch& batch) {
  const auto fits = [](const std::string& frame, const ObservationSpec& observation) {
    return frame.size() == observation.frame_bytes();
  };
  for (std::pair<int, int> before = {0, -1}; const wire::Block::Final& last : block.finals()) {
    if (std::exchange(before, PlaceOf(last)) >= PlaceOf(last) ||
        last.column() >= ColumnsOf(block) || last.step() < 0 ||
        last.step() >= batch.shape().steps ||
        !std::ranges::equal(last.frames(), batch.spec().observations, fits)) {
      return false;
    }
  }
  return true;
}

// Where some columns come from in a block, and where they go in a batch.
struct Transfer {
  Columns from;
  int block_columns = 0;
  int to = 0;
  int batch_columns = 0;

  template <typename In, typename Out>
  void Copy(const In* in, ArrayShape shape, Out* out) const {
    for (int64_t t = 0; t < shape.rows && shape.width > 0; ++t) {
      const In* first = in + (t * block_columns + from.first) * shape.width;
      std::transform(first, first + from.count * shape.width,
                     out + (t * batch_columns + to) * shape.width,
                     [](In value) { return static_cast<Out>(value); });
    }
  }
};

// `out` is where the first column's frames go. Returns false if an LZ4 block is damaged.
bool CopyFrames(const wire::Block::Frames& frames, Columns from, std::span<std::byte> out) {
  auto* target = reinterpret_cast<char*>(out.data());
  const int size = static_cast<int>(out.size());
  if (frames.ends().empty()) {
    frames.data().copy(target, out.size() * from.count, out.size() * from.first);
    return true;
  }
  for (int column = from.first; column < from.end(); ++column, target += size) {
    const uint32_t begin = column == 0 ? 0 : frames.ends(column - 1);
    const int length = static_cast<int>(frames.ends(column) - begin);
    if (LZ4_decompress_safe(frames.data().data() + begin, target, length, size) != size)
      return false;
  }
  return true;
}

void CopyFinals(const wire::Block& block, Columns from, Batch& batch, int to) {
  auto last = std::ranges::lower_bound(block.finals(), from.first, {},
                                       [](const auto& each) { return each.column(); });
  for (; last != block.finals().end() && last->column() < from.end(); ++last) {
    FinalObservation& copy = batch.finals().emplace_back(
        FinalObservation{last->step(), to + last->column() - from.first});
    for (const std::string& frame : last->frames()) {
      const auto bytes = std::as_bytes(std::span(frame));
      copy.frames.emplace_back(bytes.begin(), bytes.end());
    }
  }
}

// Returns false, before it has added any final observation, if frames are damaged.
bool TryCopyColumns(const wire::Block& block, Columns from, Batch& batch, int to) {
  for (int i = 0; i < block.frames_size(); ++i) {
    if (!CopyFrames(block.frames(i), from, batch.Frames(i, to))) return false;
  }
  const Spec& spec = batch.spec();
  const BatchView& view = batch.view();
  const Transfer transfer = {from, ColumnsOf(block), to, view.columns};
  const int rows = view.steps + 1;
  transfer.Copy(block.levels().data(), {}, view.levels);
  transfer.Copy(block.choices().data(), {rows, std::ssize(spec.heads)}, view.choices);
  transfer.Copy(block.values().data(), {rows, spec.action_values()}, view.values);
  transfer.Copy(block.rewards().data(), {rows}, view.rewards);
  transfer.Copy(reinterpret_cast<const uint8_t*>(block.outcomes().data()), {rows}, view.outcomes);
  transfer.Copy(block.log_probs().data(), {view.steps}, view.log_probs);
  transfer.Copy(block.logits().data(), {view.steps, batch.logits_width()}, view.logits);
  transfer.Copy(block.state().data(), {1, batch.shape().state_size}, view.state);
  for (int t = 0; t < rows; ++t) batch.LinkStacks(t, {to, from.count});
  CopyFinals(block, from, batch, to);
  return true;
}

}  // namespace

bool IsCompressed(const ObservationSpec& observation) {
  return observation.frame_bytes() > kLargestRawFrameBytes;
}

void EncodeBlock(const Batch& batch, Ranges ranges, Compression compression, wire::Block& out) {
  const Spec& spec = batch.spec();
  const BatchView& view = batch.view();
  const int rows = view.steps + 1;
  out.Clear();
  for (int i = 0; const ObservationSpec& observation : spec.observations) {
    GatherFrames(batch, i++, ranges, compression == Compression::kLz4 && IsCompressed(observation),
                 *out.add_frames());
  }
  Gather(view.levels, {}, view.columns, ranges, *out.mutable_levels());
  Gather(view.choices, {rows, std::ssize(spec.heads)}, view.columns, ranges,
         *out.mutable_choices());
  Gather(view.values, {rows, spec.action_values()}, view.columns, ranges, *out.mutable_values());
  Gather(view.rewards, {rows}, view.columns, ranges, *out.mutable_rewards());
  GatherOutcomes(view, ranges, *out.mutable_outcomes());
  Gather(view.log_probs, {view.steps}, view.columns, ranges, *out.mutable_log_probs());
  Gather(view.logits, {view.steps, batch.logits_width()}, view.columns, ranges,
         *out.mutable_logits());
  Gather(view.state, {1, batch.shape().state_size}, view.columns, ranges, *out.mutable_state());
  GatherFinals(batch, ranges, out);
}

void EncodeBlock(const Batch& batch, Compression compression, wire::Block& out) {
  const Columns all = batch.all_columns();
  EncodeBlock(batch, {&all, 1}, compression, out);
}

absl::Status CheckLayout(const wire::Block& block, const Batch& batch) {
  const Spec& spec = batch.spec();
  const int columns = ColumnsOf(block);
  const int64_t steps = batch.shape().steps;
  if (columns == 0) return BadInput("it has no columns");
  if (block.log_probs_size() != steps * columns) {
    return BadInput("it has ", 1.0 * block.log_probs_size() / columns,
                    " steps but --unroll_length is ", steps);
  }
  const int64_t rows = (steps + 1) * columns;
  if (block.rewards_size() != rows || std::ssize(block.outcomes()) != rows ||
      block.choices_size() != rows * std::ssize(spec.heads) ||
      block.values_size() != rows * spec.action_values() ||
      block.logits_size() != steps * columns * batch.logits_width() ||
      block.state_size() != int64_t{columns} * batch.shape().state_size ||
      block.frames_size() != std::ssize(spec.observations)) {
    return BadInput("its arrays do not have the sizes of this run");
  }
  for (int i = 0; i < block.frames_size(); ++i) {
    if (!FramesFit(block.frames(i), columns, batch.Frames(i, 0).size()))
      return BadInput("its frames are damaged or of another size");
  }
  if (FinalsFit(block, batch)) return absl::OkStatus();
  return BadInput("its final observations do not match its truncations");
}

absl::Status DecodeColumns(const wire::Block& block, Columns from, Batch& batch, int to) {
  std::vector<FinalObservation>& finals = batch.finals();
  const size_t earlier = finals.size();
  if (!TryCopyColumns(block, from, batch, to))
    return BadInput("its frames are damaged or of another size");
  absl::Status status = CheckColumns(batch, {to, from.count}, std::span(finals).subspan(earlier));
  if (!status.ok()) finals.resize(earlier);
  return status;
}

void CopyColumns(const wire::Block& block, Columns from, Batch& batch, int to) {
  CHECK(TryCopyColumns(block, from, batch, to));
}

absl::Status DecodeBlock(const wire::Block& block, Batch& batch, int to) {
  CHECK_LE(to + ColumnsOf(block), batch.shape().columns);
  SB_RETURN_IF_ERROR(CheckLayout(block, batch));
  return DecodeColumns(block, {0, ColumnsOf(block)}, batch, to);
}

}  // namespace springbok
