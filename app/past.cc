#include "app/past.h"

#include <algorithm>
#include <vector>

#include "absl/log/log.h"
#include "app/flags.h"
#include "app/logdir.h"
#include "app/settings.h"
#include "app/upgrade.h"
#include "common/text.h"

namespace springbok {
namespace {

// Its weights alone. Its settings become defaults.
absl::Status TakeWeights(const Settings& given, Past& past) {
  std::error_code ignored;
  const std::string& from = given.at("init_from");
  const bool is_run = fs::is_directory(from, ignored);
  Settings choice = {{is_run ? "logdir" : "checkpoint", fs::path(".") / from}};
  if (IsSet(given, "checkpoint")) {
    const std::string& which = given.at("checkpoint");
    if (!is_run || NamesFile(which)) {
      return BadInput("--init_from=", from, " with --checkpoint=", which,
                      " must be a run's folder with best or a number of frames; or give "
                      "--init_from the file alone");
    }
    choice["checkpoint"] = which;
  }
  SB_ASSIGN_OR_RETURN(Chosen chosen, ChooseCheckpoint(choice, "--init_from"));
  Checkpoint& start = past.checkpoint.emplace(Checkpoint{.spec = chosen.checkpoint.spec});
  for (auto& [name, tensor] : chosen.checkpoint.tensors) {
    if (name.starts_with("weights/")) start.tensors[name] = std::move(tensor);
  }
  SB_ASSIGN_OR_RETURN(start.settings, Inherit(given, chosen.checkpoint.settings));
  start.settings.erase("model_checksum");
  start.settings["normalize_frames"] = "0";  // New statistics would not fit the weights.
  past.origin = OriginIn(given);
  past.weights_from = chosen.file.lexically_normal();
  return absl::OkStatus();
}

// A new run would write over what is left of the old one.
absl::Status CheckNoRemains(const fs::path& logdir) {
  for (const char* name : {"metrics.jsonl", "episodes.jsonl", kBestCheckpoint}) {
    std::error_code ignored;
    if (!fs::exists(logdir / name, ignored) || fs::is_empty(logdir / name, ignored)) continue;
    return BadInput("--logdir=", logdir.string(), " has a run's ", name,
                    " but no checkpoint to resume from; choose another folder");
  }
  return absl::OkStatus();
}

absl::StatusOr<Past> OpenLogdir(const Settings& given) {
  Past past;
  std::error_code ignored;
  if (!IsSet(given, "logdir") || !fs::exists(given.at("logdir"), ignored)) return past;
  const std::string& logdir = given.at("logdir");
  SB_ASSIGN_OR_RETURN(past.directory, RunDirectory::Open(logdir));
  SB_ASSIGN_OR_RETURN(past.checkpoint, LoadNewestCheckpoint(logdir));
  if (!past.checkpoint) {
    SB_RETURN_IF_ERROR(CheckNoRemains(logdir));
    return past;
  }
  SB_RETURN_IF_ERROR(CheckSame(given, Upgrade(past.checkpoint->settings), kUnchanging,
                               "the run in --logdir=" + logdir));
  SB_RETURN_IF_ERROR(CheckOrigin(given, logdir));
  past.settings = LatestSettings(logdir, past.checkpoint->settings);
  past.origin = past.settings["init_from"];
  return past;
}

// The run beside `logdir` whose name it may misspell, or nothing.
fs::path RunNear(const std::string& logdir) {
  const fs::path path = fs::path(logdir + "/").lexically_normal().parent_path();
  std::vector<std::string> names;
  for (const fs::path& other : Children(fs::path(".") / path.parent_path())) {
    if (HasCheckpoints(other)) names.push_back(other.filename());
  }
  const std::string nearest = Nearest(path.filename().string(), names);
  return nearest.empty() ? fs::path() : path.parent_path() / nearest;
}

// A command that names no level and no weights looks like one that was meant to resume.
void SayNew(const Settings& given) {
  const std::string& logdir = given.at("logdir");
  std::string line = "this is a new run: --logdir=" + logdir + " has no checkpoint to resume from";
  if (!given.contains("level_name") && !IsSet(given, "init_from")) {
    const fs::path near = RunNear(logdir);
    if (!near.empty()) line += "; did you mean --logdir=" + near.string() + "?";
  }
  LOG(INFO) << line;
}

std::map<std::string, Change> ChangesFrom(const Settings& before, const Settings& now) {
  std::map<std::string, Change> changes;
  for (const auto& [name, value] : now) {
    const auto old = before.find(name);
    // A flag that cannot change may still be spelt another way.
    if (old == before.end() || (FindFlag(name)->scope & kUnchanging) != 0) continue;
    if (ValidUtf8(old->second) != ValidUtf8(value)) changes[name] = {old->second, value};
  }
  return changes;
}

absl::StatusOr<bool> IsOtherTask(const Settings& stored, const Settings& now) {
  if (stored.empty()) return false;
  SB_ASSIGN_OR_RETURN(const Settings before, Resolve({}, Upgrade(stored), /*cores=*/1));
  return std::ranges::any_of(ChangesFrom(before, now),
                             [](const auto& change) { return ShapesTask(change.first); });
}

}  // namespace

absl::StatusOr<Past> OpenPast(const Settings& given, bool quiet) {
  SB_ASSIGN_OR_RETURN(Past past, OpenLogdir(given));
  if (past.checkpoint) return past;
  if (!quiet && IsSet(given, "logdir")) SayNew(given);
  if (IsSet(given, "init_from")) SB_RETURN_IF_ERROR(TakeWeights(given, past));
  return past;
}

absl::StatusOr<RunDirectory> OpenNewRun(const Options& options) {
  SB_ASSIGN_OR_RETURN(const fs::path logdir, ChooseLogdir(options));
  SB_ASSIGN_OR_RETURN(RunDirectory directory, RunDirectory::Open(logdir));
  if (HasCheckpoints(logdir))
    return BadInput("--logdir=", logdir.string(),
                    " was used by another run while this one started");
  return directory;
}

absl::Status TakeUp(Past past, const Settings& settings, LearnerSetup& setup) {
  if (past.checkpoint) {
    setup.counters = past.checkpoint->counters;
    SB_ASSIGN_OR_RETURN(const bool other, IsOtherTask(past.checkpoint->settings, settings));
    if (other) setup.counters.recent_returns.clear();
  }
  if (past.directory) {
    SB_ASSIGN_OR_RETURN(setup.best_is_stale,
                        IsOtherTask(past.directory->best_settings(), settings));
  }
  const Settings config = Select(settings, kInConfig);
  setup.start = {setup.counters.starts + 1, setup.counters.frames,
                 ChangesFrom(past.settings, config), past.weights_from, config};
  setup.resume_from = std::move(past.checkpoint);
  setup.directory = std::move(past.directory);
  return absl::OkStatus();
}

}  // namespace springbok
