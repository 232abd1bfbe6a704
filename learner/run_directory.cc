#include "learner/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <functional>
#include <map>
#include <numeric>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "common/signals.h"

namespace springbok {
namespace {

// By frames, newest first.
std::map<int64_t, fs::path, std::greater<>> ListCheckpoints(const fs::path& logdir) {
  std::map<int64_t, fs::path, std::greater<>> found;
  for (const fs::path& path : Children(logdir / "checkpoints")) {
    int64_t frames = 0;
    if (path.extension() == ".safetensors" && absl::SimpleAtoi(path.stem().string(), &frames)) {
      found[frames] = path;
    }
  }
  return found;
}

// Of too few games, it would be luck.
std::optional<double> ScoreOf(const Counters& counters) {
  constexpr size_t kFewestGames = 10;
  const std::vector<double>& returns = counters.recent_returns;
  if (returns.size() < kFewestGames) return std::nullopt;
  return std::accumulate(returns.begin(), returns.end(), 0.0) / returns.size();
}

absl::Status CannotUse(const fs::path& path, const std::string& cause) {
  return BadInput("cannot write to --logdir=", path.string(), ": ", cause);
}

}  // namespace

absl::StatusOr<RunDirectory> RunDirectory::Open(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path / "checkpoints", error);
  if (error) return CannotUse(path, error.message());
  Descriptor lock(open((path / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock.get() < 0) return CannotUse(path, ErrnoText());
  // Some cluster file systems have no locks. The run goes on without one there. IsRunning holds it
  // for a moment.
  for (int tries = 1; flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == 3) return BadInput("--logdir=", path.string(), " is in use by another run");
    SB_RETURN_IF_ERROR(Pause(kPollSeconds));
  }
  // What a run that was killed while saving left.
  for (const fs::path& file : Children(path / "checkpoints")) {
    if (file.string().ends_with(".safetensors.tmp")) fs::remove(file, error);
  }
  RunDirectory directory(path, std::move(lock));
  if (const auto best = ReadCheckpoint(path / kBestCheckpoint); best.ok())
    directory.best_return_ = ScoreOf(best->counters);
  return directory;
}

bool IsRunning(const fs::path& logdir) {
  const Descriptor lock(open((logdir / ".lock").c_str(), O_RDONLY | O_CLOEXEC));
  return lock.get() >= 0 && flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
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

absl::StatusOr<fs::path> RunDirectory::Save(Checkpoint checkpoint, int keep) {
  const int64_t frames = checkpoint.counters.frames;
  fs::path file = path_ / "checkpoints" / absl::StrCat(frames, ".safetensors");
  const std::optional<double> score = ScoreOf(checkpoint.counters);
  SB_ASSIGN_OR_RETURN(const std::string bytes, EncodeCheckpoint(std::move(checkpoint)));
  SB_RETURN_IF_ERROR(WriteFileAtomically(file, bytes));
  // Any that seem newer are damaged ones that this run stepped back from.
  for (const auto& [older_frames, older] : ListCheckpoints(path_)) {
    std::error_code ignored;
    if (older_frames < frames && (older_frames == 0 || --keep <= 0)) fs::remove(older, ignored);
  }
  if (score && score >= best_return_) {
    SB_RETURN_IF_ERROR(WriteFileAtomically(path_ / kBestCheckpoint, bytes));
    best_return_ = score;
  }
  return file;
}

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
