#include "tests/fuzz/targets.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "absl/crc/crc32c.h"
#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "config/arguments.h"
#include "launch/workers_file.h"
#include "proto/block_codec.h"
#include "proto/spec_codec.h"
#include "store/checkpoint.h"

namespace springbok {
namespace {

// An ActorMessage, for a spec with every kind of observation.
bool FuzzUnroll(std::string_view bytes) {
  const Spec spec = {{{"image", ObservationKind::kImage, {2, 2, 1}, 2},
                      {"vector", ObservationKind::kVector, {1}},
                      {"words", ObservationKind::kTokens, {2}, 1, 5},
                      {"units", ObservationKind::kEntities, {1, 2}, 1, 3},
                      {"allowed", ObservationKind::kMask, {3}}},
                     {{.name = "verb", .size = 3, .mask = "allowed"},
                      {.name = "object", .size = 2, .used_with = {1}},
                      {.name = "force", .kind = HeadKind::kGaussian, .size = 1}}};
  wire::ActorMessage message;
  if (!message.ParseFromString(bytes)) return false;
  if (message.has_ready()) return DecodeSpec(message.ready().spec()).ok();
  // As when a batch has room for only the last column of a block.
  Batch batch(spec, {2, 2, 1});
  const wire::Block& block = message.rollout().block();
  if (!CheckLayout(block, batch).ok() ||
      !DecodeColumns(block, {ColumnsOf(block) - 1, 1}, batch, 1).ok()) {
    return false;
  }
  const BatchView& view = batch.view();
  for (const int t : {1, 2}) {
    const int32_t verb = view.choices[3 * view.row(t, 1)];
    CHECK(verb >= 0 && verb < 3 && batch.Frame(4, t - 1, 1)[verb] != std::byte{0});
    CHECK(std::isfinite(view.rewards[view.row(t, 1)]) &&
          std::isfinite(view.log_probs[view.row(t - 1, 1)]));
  }
  batch.GatherFinals();
  return true;
}

// A header, a line end, and the data. The length and the checksum are made right, or nothing would
// get past them.
bool FuzzCheckpoint(std::string_view bytes) {
  DecodeCheckpoint(bytes, "raw").IgnoreError();
  const uint64_t length = std::min(bytes.find('\n'), bytes.size());
  std::string file =
      absl::StrCat(std::string_view(reinterpret_cast<const char*>(&length), sizeof length),
                   bytes.substr(0, length), bytes.substr(std::min(length + 1, bytes.size())));
  if (const size_t at = file.find("00000000"); at != std::string::npos) {
    file.replace(at, 8, absl::StrFormat("%08x", static_cast<uint32_t>(absl::ComputeCrc32c(file))));
  }
  const absl::StatusOr<Checkpoint> checkpoint = DecodeCheckpoint(file, "mended");
  if (!checkpoint.ok()) return false;
  const absl::StatusOr<Plan> plan = MakePlan(checkpoint->spec, {Architecture::kMlp});
  if (plan.ok()) checkpoint->StateFor(*plan).IgnoreError();
  const absl::StatusOr<std::string> again = EncodeCheckpoint(*checkpoint);
  CHECK_OK(again.status());
  CHECK_OK(DecodeCheckpoint(*again, "again").status());
  return true;
}

bool FuzzWorkers(std::string_view bytes) {
  const absl::StatusOr<WorkersFile> file = ParseWorkersFile(bytes, "w");
  if (!file.ok()) return false;
  CHECK(!file->learners.empty() && file->actors.size() >= file->learners.size());
  for (const WorkerRow& row : file->actors)
    CHECK(row.login.host.find_first_of(" \n'$;") == std::string::npos &&
          row.login.host.at(0) != '-');
  return true;
}

absl::StatusOr<Settings> ParseFlagfile(std::string_view text) {
  const Descriptor file(memfd_create("flags", 0));
  CHECK(write(file.get(), text.data(), text.size()) == std::ssize(text));
  return ParseArguments(std::array{absl::StrCat("--flagfile=/proc/self/fd/", file.get())});
}

bool FuzzFlagfile(std::string_view bytes) {
  if (absl::StrContains(bytes, "flagfile")) return false;  // It would read this machine's files.
  const absl::StatusOr<Settings> settings = ParseFlagfile(bytes);
  if (!settings.ok()) return false;
  const absl::StatusOr<Settings> again = ParseFlagfile(ToFlagfile(*settings));
  CHECK_OK(again.status());
  CHECK(ToFlags(*again) == ToFlags(*settings));
  return true;
}

}  // namespace

bool Fuzz(const std::string& target, std::string_view bytes) {
  const std::map<std::string, bool (*)(std::string_view)> targets = {{"unroll", FuzzUnroll},
                                                                     {"checkpoint", FuzzCheckpoint},
                                                                     {"workers", FuzzWorkers},
                                                                     {"flagfile", FuzzFlagfile}};
  return targets.at(target)(bytes);
}

}  // namespace springbok
