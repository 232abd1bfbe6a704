#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "common/files.h"
#include "store/checkpoint.h"
#include "store/folder_lock.h"
#include "store/starts.h"

namespace springbok {

inline constexpr const char* kBestCheckpoint = "best.safetensors";

// What is special about a checkpoint.
struct CheckpointMarks {
  bool kept = false;       // It is never pruned.
  bool evaluated = false;  // A copy waits for its evaluation.

  bool any() const { return kept || evaluated; }
};

// A --logdir that this process alone may train in, for as long as the object lives. Nothing is
// written once the folder has been deleted, moved or taken by another run.
class RunDirectory {
 public:
  // Creates the folder if it is not there.
  static absl::StatusOr<RunDirectory> Open(const fs::path& path);

  const fs::path& path() const { return path_; }
  absl::Status CheckHeld() const;

  // The settings that kBestCheckpoint held when the folder was opened.
  const std::map<std::string, std::string>& best_settings() const { return best_settings_; }
  // Renames kBestCheckpoint to best.<frames>.safetensors, so that the next score is the best.
  absl::Status RetireBest();

  // Of kBestCheckpoint, if there is one.
  std::optional<int64_t> best_frames() const { return best_frames_; }
  // From now on only MakeBest writes kBestCheckpoint.
  void LeaveBestToEvaluations() { best_by_training_ = false; }
  absl::Status MakeBest(std::string_view bytes, int64_t frames);

  // If the checkpoint of these frames is a kept one, copies it to replaced.<frames>.safetensors.
  absl::Status SetAsideIfKept(int64_t frames) const;

  // The copies that wait for their evaluation, by frames.
  std::map<int64_t, fs::path> Unevaluated() const;

  // Adds to starts.jsonl, and writes config.flags.
  absl::Status Record(const Start& start, std::string_view flagfile) const;

  // Writes checkpoints/<frames>.safetensors, and keeps the newest `keep` undamaged checkpoints. The
  // checkpoint of frame 0 is removed once there is a later one. If no earlier checkpoint had better
  // recent returns, this one is also written as kBestCheckpoint.
  absl::StatusOr<fs::path> Save(Checkpoint checkpoint, int keep, CheckpointMarks marks = {});

 private:
  RunDirectory(fs::path path, std::unique_ptr<FolderLock> lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  void Prune(int64_t newest_frames, int keep);
  bool IsWhole(const fs::path& file);

  fs::path path_;
  std::unique_ptr<FolderLock> lock_;
  std::optional<double> best_return_;
  std::optional<int64_t> best_frames_;
  bool best_by_training_ = true;
  std::map<std::string, std::string> best_settings_;
  // Files that are known to be undamaged, and their time and size when that was checked.
  std::map<fs::path, std::pair<fs::file_time_type, uintmax_t>> whole_;
};

// A new folder under `parent`, named after the time and `label`.
absl::StatusOr<fs::path> NewRunUnder(const fs::path& parent, const std::string& label);

fs::path CheckpointPath(const fs::path& logdir, int64_t frames);
bool HasCheckpoints(const fs::path& logdir);

// The newest checkpoint that is whole, with a warning for each newer one. Nothing if there are
// none; an error if all are damaged. Safe while another process trains there.
absl::StatusOr<std::optional<Checkpoint>> LoadNewestCheckpoint(const fs::path& logdir);

// The run under `parent` that wrote a checkpoint last.
std::optional<fs::path> NewestRunUnder(const fs::path& parent);

}  // namespace springbok
