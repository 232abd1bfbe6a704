#include "store/tensorboard.h"

#include <bit>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "proto/event.pb.h"

namespace springbok {
namespace {

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// A TFRecord is its length and its data, each followed by this form of its CRC-32C.
void AppendWithChecksum(std::string_view bytes, std::string& out) {
  const uint32_t masked =
      std::rotr(static_cast<uint32_t>(absl::ComputeCrc32c(bytes)), 15) + 0xA282EAD8;
  out.append(bytes).append(BytesOf(masked));
}

}  // namespace

absl::StatusOr<TensorBoardWriter> TensorBoardWriter::Open(const fs::path& folder, int64_t frames,
                                                          int64_t start) {
  TensorBoardWriter writer;
  // TensorBoard reads the files in the order of their names.
  SB_ASSIGN_OR_RETURN(
      writer.file_,
      AppendFile::Open(folder / absl::StrFormat("events.out.tfevents.%d.springbok.%06d",
                                                absl::ToUnixSeconds(absl::Now()), start)));
  board::Event event;
  event.set_file_version("brain.Event:2");
  writer.AddRecord(event);
  event.set_step(frames + 1);
  event.mutable_session()->set_status(1);
  writer.AddRecord(event);
  SB_RETURN_IF_ERROR(writer.Flush());
  return writer;
}

void TensorBoardWriter::Add(int64_t frames, const Scalars& scalars) {
  board::Event event;
  event.set_step(frames);
  for (const auto& [tag, value] : scalars) {
    board::Event::Scalar& scalar = *event.mutable_summary()->add_scalars();
    scalar.set_tag(tag);
    scalar.set_value(static_cast<float>(value));
  }
  AddRecord(event);
}

void TensorBoardWriter::AddRecord(board::Event& event) {
  event.set_wall_time(absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()));
  const std::string data = event.SerializeAsString();
  AppendWithChecksum(BytesOf(uint64_t{data.size()}), unwritten_);
  AppendWithChecksum(data, unwritten_);
}

absl::Status TensorBoardWriter::Flush() { return file_.Append(std::exchange(unwritten_, {})); }

}  // namespace springbok
