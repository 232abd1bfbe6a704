#include "app/starting_point.h"

#include <vector>

#include "absl/log/log.h"
#include "app/logdir.h"
#include "common/text.h"
#include "config/compare.h"
#include "config/inherit.h"
#include "config/stored.h"

namespace springbok {
namespace {

// The deviations of continuous actions are among the weights, so they stay as they were learnt.
absl::Status CheckDeviations(const Settings& given, const Settings& stored) {
  if (given.state_dependent_deviation == false && stored.state_dependent_deviation == true) {
    return BadInput(
        "--nostate_dependent_deviation does not fit the weights of --init_from, whose "
        "deviation depends on the state");
  }
  LOG_IF(WARNING, given.initial_deviation && given.initial_deviation != stored.initial_deviation)
      << "--initial_deviation has no effect: the weights of --init_from have their own";
  return absl::OkStatus();
}

// Takes only the weights of --init_from. Its settings become defaults.
absl::Status TakeWeights(const Settings& given, StartingPoint& start) {
  const std::string& from = *given.init_from;
  Settings choice = ChoiceOf(from);
  if (NamesCheckpoint(given)) {
    const std::string& which = *given.checkpoint;
    if (!choice.logdir || NamesFile(which)) {
      return BadInput("--init_from=", from, " with --checkpoint=", which,
                      " must be a run's folder with best or a number of frames; or give "
                      "--init_from the file alone");
    }
    choice.checkpoint = which;
  }
  SB_ASSIGN_OR_RETURN(ChosenCheckpoint chosen, ChooseCheckpoint(choice, "--init_from"));
  if (chosen.checkpoint.spec.action_values() > 0)
    SB_RETURN_IF_ERROR(CheckDeviations(given, chosen.settings));
  chosen.checkpoint.DropOptimizerState();
  start.checkpoint = {.spec = chosen.checkpoint.spec,
                      .tensors = std::move(chosen.checkpoint.tensors)};
  SB_ASSIGN_OR_RETURN(start.inherited, Inherit(given, chosen.settings));
  start.inherited.model_checksum.reset();
  start.inherited.normalize_frames = 0;  // New statistics would not fit the weights.
  start.origin = OriginIn(given);
  start.weights_from = chosen.file.lexically_normal();
  return absl::OkStatus();
}

// Gives a run that resumes another's weights and optimizer state, and the returns that go with
// them.
absl::Status CopyWeights(const Settings& given, StartingPoint& start) {
  const std::string& from = *given.copy_from;
  if (!start.checkpoint)
    return BadInput(
        "--copy_from needs a run to resume; --init_from starts a new one from a checkpoint");
  SB_ASSIGN_OR_RETURN(ChosenCheckpoint chosen, ChooseCheckpoint(ChoiceOf(from), "--copy_from"));
  SB_RETURN_IF_ERROR(
      CheckSame(start.inherited, chosen.settings, kUnchanging, "--copy_from=" + from));
  if (chosen.checkpoint.spec != start.checkpoint->spec)
    return BadInput("--copy_from=", from, " is for [", Describe(chosen.checkpoint.spec), "]");
  start.checkpoint->tensors = std::move(chosen.checkpoint.tensors);
  start.checkpoint->optimizer_steps = chosen.checkpoint.optimizer_steps;
  start.checkpoint->counters.recent_returns = chosen.checkpoint.counters.recent_returns;
  start.weights_from = chosen.file.lexically_normal();
  return absl::OkStatus();
}

// A new run would write over what is left of the old one.
absl::Status CheckNoRemains(const fs::path& logdir) {
  for (const char* name : {"metrics.jsonl", "episodes.jsonl", kEvaluationsFile, kBestCheckpoint}) {
    std::error_code ignored;
    if (!fs::exists(logdir / name, ignored) || fs::is_empty(logdir / name, ignored)) continue;
    return BadInput("--logdir=", logdir.string(), " has a run's ", name,
                    " but no checkpoint to resume from; choose another folder");
  }
  return absl::OkStatus();
}

absl::StatusOr<StartingPoint> OpenLogdir(const Settings& given) {
  StartingPoint start;
  std::error_code ignored;
  if (!IsSet(given.logdir) || !fs::exists(*given.logdir, ignored)) return start;
  const std::string& logdir = *given.logdir;
  SB_ASSIGN_OR_RETURN(start.directory, RunDirectory::Open(logdir));
  SB_ASSIGN_OR_RETURN(start.checkpoint, LoadNewestCheckpoint(logdir));
  if (!start.checkpoint) {
    SB_RETURN_IF_ERROR(CheckNoRemains(logdir));
    return start;
  }
  SB_ASSIGN_OR_RETURN(start.inherited, ReadStoredSettings(start.checkpoint->settings));
  SB_RETURN_IF_ERROR(
      CheckSame(given, start.inherited, kUnchanging, "the run in --logdir=" + logdir));
  SB_RETURN_IF_ERROR(CheckOrigin(given, logdir));
  start.latest = LatestSettings(logdir, start.checkpoint->settings);
  start.origin = start.latest.init_from.value_or("");
  return start;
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
  const std::string& logdir = *given.logdir;
  std::string line = "this is a new run: --logdir=" + logdir + " has no checkpoint to resume from";
  if (!given.level_name && !IsSet(given.init_from)) {
    const fs::path near = RunNear(logdir);
    if (!near.empty()) line += "; did you mean --logdir=" + near.string() + "?";
  }
  LOG(INFO) << line;
}

std::map<std::string, Change> ChangesFrom(const Settings& before, const Config& now) {
  std::map<std::string, Change> changes;
  for (const auto& [name, from, to] : ChangesBetween(before, Select(ToSettings(now), kInConfig)))
    changes[name] = {from, to};
  return changes;
}

}  // namespace

absl::StatusOr<StartingPoint> FindStartingPoint(const Settings& given, bool quiet) {
  SB_ASSIGN_OR_RETURN(StartingPoint start, OpenLogdir(given));
  if (IsSet(given.copy_from)) SB_RETURN_IF_ERROR(CopyWeights(given, start));
  if (start.checkpoint) return start;
  if (!quiet && IsSet(given.logdir)) SayNew(given);
  if (IsSet(given.init_from)) SB_RETURN_IF_ERROR(TakeWeights(given, start));
  return start;
}

absl::StatusOr<RunDirectory> OpenNewRun(const Options& options) {
  SB_ASSIGN_OR_RETURN(const fs::path logdir, ChooseLogdir(options));
  SB_ASSIGN_OR_RETURN(RunDirectory directory, RunDirectory::Open(logdir));
  if (HasCheckpoints(logdir))
    return BadInput("--logdir=", logdir.string(),
                    " was used by another run while this one started");
  return directory;
}

absl::Status StartFrom(StartingPoint start, const Config& config, LearnerSetup& setup) {
  if (start.checkpoint) {
    setup.counters = start.checkpoint->counters;
    SB_ASSIGN_OR_RETURN(const bool other, IsOtherTask(start.inherited, config));
    if (other) setup.counters.recent_returns.clear();
  }
  if (start.directory) {
    SB_ASSIGN_OR_RETURN(const Settings best, ReadStoredSettings(start.directory->best_settings()));
    SB_ASSIGN_OR_RETURN(setup.best_is_stale, IsOtherTask(best, config));
  }
  setup.start = {setup.counters.starts + 1, setup.counters.frames,
                 ChangesFrom(start.latest, config), start.weights_from, ToFlags(config, kInConfig)};
  setup.resume_from = std::move(start.checkpoint);
  setup.directory = std::move(start.directory);
  return absl::OkStatus();
}

}  // namespace springbok
