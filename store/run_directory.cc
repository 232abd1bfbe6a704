#include "store/run_directory.h"

#include <cmath>
#include <functional>
#include <map>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace springbok {
namespace {

constexpr const char* kUnevaluatedFolder = "unevaluated";

// An empty file of this name keeps a checkpoint from being pruned.
fs::path KeepMarkOf(fs::path checkpoint) { return checkpoint.replace_extension(".keep"); }

// By frames, newest first.
std::map<int64_t, fs::path, std::greater<>> ListCheckpoints(const fs::path& logdir,
                                                            const char* folder = "checkpoints") {
  std::map<int64_t, fs::path, std::greater<>> found;
  for (const fs::path& path : Children(logdir / folder)) {
    int64_t frames = 0;
    if (path.extension() == ".safetensors" && absl::SimpleAtoi(path.stem().string(), &frames)) {
      found[frames] = path;
    }
  }
  return found;
}

// Nothing for so few games that a good mean would be luck. A league's returns are against
// ever stronger opponents, so there the newest is taken for the best.
std::optional<double> ScoreOf(const Checkpoint& checkpoint) {
  constexpr size_t kFewestGames = 10;
  const auto opponents = checkpoint.settings.find("opponents");
  if (opponents != checkpoint.settings.end() && opponents->second == "league") return INFINITY;
  const Counters& counters = checkpoint.counters;
  const size_t games = counters.recent_returns.size();
  if (games < kFewestGames) return std::nullopt;
  return counters.SumOfRecentReturns() / games;
}

std::pair<fs::file_time_type, uintmax_t> StampOf(const fs::path& file) {
  std::error_code ignored;
  return {fs::last_write_time(file, ignored), fs::file_size(file, ignored)};
}

absl::Status CannotUse(const fs::path& path, const std::string& cause) {
  return BadInput("cannot write to --logdir=", path.string(), ": ", cause);
}

}  // namespace

absl::StatusOr<RunDirectory> RunDirectory::Open(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path / "checkpoints", error);
  if (error) return CannotUse(path, error.message());
  SB_ASSIGN_OR_RETURN(std::unique_ptr<FolderLock> lock, FolderLock::Take(path));
  // A run that was killed while saving leaves a temporary file.
  for (const char* folder : {"checkpoints", "league", kUnevaluatedFolder}) {
    for (const fs::path& file : Children(path / folder)) {
      if (file.string().ends_with(".safetensors.tmp")) fs::remove(file, error);
    }
  }
  RunDirectory directory(path, std::move(lock));
  if (const auto best = ReadCheckpoint(path / kBestCheckpoint); best.ok()) {
    directory.best_return_ = ScoreOf(*best);
    directory.best_frames_ = best->counters.frames;
    directory.best_settings_ = best->settings;
  }
  return directory;
}

absl::Status RunDirectory::CheckHeld() const {
  if (lock_->held()) return absl::OkStatus();
  return Failure("--logdir=", path_.string(), " was deleted, moved or taken by another run");
}

absl::Status RunDirectory::RetireBest() {
  SB_RETURN_IF_ERROR(CheckHeld());
  const fs::path old = path_ / absl::StrCat("best.", best_frames_.value_or(0), ".safetensors");
  std::error_code error;
  fs::rename(path_ / kBestCheckpoint, old, error);
  if (error) return CannotUse(path_, error.message());
  LOG(INFO) << "the task or its evaluation has changed, so best starts again; the old one is "
            << old.string();
  best_return_.reset();
  best_frames_.reset();
  return absl::OkStatus();
}

absl::Status RunDirectory::MakeBest(std::string_view bytes, int64_t frames) {
  SB_RETURN_IF_ERROR(CheckHeld());
  SB_RETURN_IF_ERROR(WriteFileAtomically(path_ / kBestCheckpoint, bytes));
  best_frames_ = frames;
  return absl::OkStatus();
}

absl::Status RunDirectory::SetAsideIfKept(int64_t frames) const {
  const fs::path file = CheckpointPath(path_, frames);
  const fs::path copy = path_ / absl::StrCat("replaced.", frames, ".safetensors");
  std::error_code ignored;
  if (!fs::exists(KeepMarkOf(file), ignored) || fs::exists(copy, ignored)) return absl::OkStatus();
  SB_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(file, INT64_MAX));
  return WriteFileAtomically(copy, bytes);
}

std::map<int64_t, fs::path> RunDirectory::Unevaluated() const {
  const auto files = ListCheckpoints(path_, kUnevaluatedFolder);
  return {files.begin(), files.end()};
}

absl::Status RunDirectory::Record(const Start& start, std::string_view flagfile) const {
  SB_RETURN_IF_ERROR(CheckHeld());
  SB_RETURN_IF_ERROR(AppendStart(path_, start));
  return WriteFileAtomically(path_ / "config.flags", flagfile);
}

absl::StatusOr<fs::path> RunDirectory::Save(Checkpoint checkpoint, int keep,
                                            CheckpointMarks marks) {
  const int64_t frames = checkpoint.counters.frames;
  fs::path file = CheckpointPath(path_, frames);
  const std::optional<double> score = ScoreOf(checkpoint);
  SB_ASSIGN_OR_RETURN(const std::string bytes, EncodeCheckpoint(std::move(checkpoint)));
  SB_RETURN_IF_ERROR(CheckHeld());
  std::error_code ignored;
  fs::create_directory(file.parent_path(), ignored);
  // These come first, so that a run which resumes from this checkpoint has them.
  if (marks.kept) SB_RETURN_IF_ERROR(WriteFileAtomically(KeepMarkOf(file), ""));
  if (marks.evaluated) {
    fs::create_directory(path_ / kUnevaluatedFolder, ignored);
    SB_RETURN_IF_ERROR(WriteFileAtomically(path_ / kUnevaluatedFolder / file.filename(), bytes));
  }
  SB_RETURN_IF_ERROR(WriteFileAtomically(file, bytes));
  whole_[file] = StampOf(file);
  SB_RETURN_IF_ERROR(CheckHeld());
  Prune(frames, keep);
  if (best_return_ == INFINITY) best_return_.reset();  // Any score replaces that of a league.
  if (best_by_training_ && score && score >= best_return_) {
    SB_RETURN_IF_ERROR(MakeBest(bytes, frames));
    best_return_ = score;
  }
  return file;
}

void RunDirectory::Prune(int64_t newest_frames, int keep) {
  const auto files = ListCheckpoints(path_);
  const bool too_many = std::ssize(files) > keep;
  int kept = 1;
  for (const auto& [frames, file] : files) {
    // A checkpoint of more frames is a damaged one that the resume passed over. It is kept.
    std::error_code ignored;
    if (frames >= newest_frames || fs::exists(KeepMarkOf(file), ignored)) continue;
    if (frames == 0 || kept >= keep) {
      fs::remove(file, ignored);
      whole_.erase(file);
    } else if (too_many && IsWhole(file)) {
      ++kept;
    }
  }
}

// A file is read again only if it has been written to since.
bool RunDirectory::IsWhole(const fs::path& file) {
  const auto written = StampOf(file);
  if (whole_.contains(file) && whole_.at(file) == written) return true;
  if (!ReadCheckpoint(file).ok()) return false;
  whole_[file] = written;
  return true;
}

absl::StatusOr<fs::path> NewRunUnder(const fs::path& parent, const std::string& label) {
  const std::string name =
      absl::FormatTime("%Y%m%d-%H%M%S-", absl::Now(), absl::LocalTimeZone()) + label;
  std::error_code error;
  fs::create_directories(parent, error);
  for (int attempt = 1; !error; ++attempt) {
    fs::path path = parent / (attempt == 1 ? name : absl::StrCat(name, "-", attempt));
    if (fs::create_directory(path, error)) return path;
  }
  return CannotUse(parent / name, error.message());
}

fs::path CheckpointPath(const fs::path& logdir, int64_t frames) {
  return logdir / "checkpoints" / absl::StrCat(frames, ".safetensors");
}

bool HasCheckpoints(const fs::path& logdir) { return !ListCheckpoints(logdir).empty(); }

absl::StatusOr<std::optional<Checkpoint>> LoadNewestCheckpoint(const fs::path& logdir) {
  std::vector<std::string> damaged;
  for (const auto& [frames, path] : ListCheckpoints(logdir)) {
    absl::StatusOr<Checkpoint> checkpoint = ReadCheckpoint(path);
    if (absl::IsDataLoss(checkpoint.status())) {
      damaged.emplace_back(checkpoint.status().message());
      continue;
    }
    SB_RETURN_IF_ERROR(checkpoint.status());
    for (const std::string& why : damaged) LOG(WARNING) << why << "; using " << path.string();
    return std::optional(*std::move(checkpoint));
  }
  if (damaged.empty()) return std::nullopt;
  return BadInput("--logdir=", logdir.string(), " has no whole checkpoint; ", damaged[0]);
}

std::optional<fs::path> NewestRunUnder(const fs::path& parent) {
  std::map<fs::file_time_type, fs::path> runs;
  for (const fs::path& run : Children(parent)) {
    const auto checkpoints = ListCheckpoints(run);
    std::error_code ignored;
    if (!checkpoints.empty()) runs[fs::last_write_time(checkpoints.begin()->second, ignored)] = run;
  }
  if (runs.empty()) return std::nullopt;
  return runs.rbegin()->second;
}

}  // namespace springbok
