#pragma once

#include <optional>
#include <utility>

#include "common/files.h"
#include "learner/checkpoint.h"

namespace springbok {

inline constexpr const char* kBestCheckpoint = "best.safetensors";

// A --logdir that this process alone may train in, for as long as the object lives.
class RunDirectory {
 public:
  // Creates the folder if it is not there.
  static absl::StatusOr<RunDirectory> Open(const fs::path& path);

  const fs::path& path() const { return path_; }
  // Writes checkpoints/<frames>.safetensors, then removes older ones until `keep` are left.
  // The one of no frames is always removed. If no earlier one had better recent returns, it is also
  // written as kBestCheckpoint.
  absl::StatusOr<fs::path> Save(Checkpoint checkpoint, int keep);

 private:
  RunDirectory(fs::path path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  fs::path path_;
  Descriptor lock_;
  std::optional<double> best_return_;
};

// A new folder under `parent`, named after the time and `label`.
absl::StatusOr<fs::path> NewRunUnder(const fs::path& parent, const std::string& label);
// Whether a process is training there. False on a file system without locks.
bool IsRunning(const fs::path& logdir);

// The newest checkpoint that is whole, with a warning for each newer one. Nothing if there are
// none; an error if all are damaged. Safe while another process trains there.
absl::StatusOr<std::optional<Checkpoint>> LoadNewestCheckpoint(const fs::path& logdir);

// The run under `parent` that wrote a checkpoint last.
std::optional<fs::path> NewestRunUnder(const fs::path& parent);

}  // namespace springbok
