#include "app/logdir.h"

#include "absl/log/log.h"
#include "app/flags.h"
#include "app/settings.h"

namespace springbok {

absl::StatusOr<Past> OpenPast(const Settings& given) {
  Past past;
  const auto logdir = given.find("logdir");
  std::error_code ignored;
  if (logdir == given.end() || !fs::exists(logdir->second, ignored)) return past;
  const bool used_before = fs::exists(fs::path(logdir->second) / "checkpoints", ignored);
  SB_ASSIGN_OR_RETURN(past.directory, RunDirectory::Open(logdir->second));
  SB_ASSIGN_OR_RETURN(past.checkpoint, LoadNewestCheckpoint(logdir->second));
  if (past.checkpoint) {
    SB_RETURN_IF_ERROR(CheckSame(given, past.checkpoint->settings, kUnchanging,
                                 "the run in --logdir=" + logdir->second));
  } else if (const fs::path log = fs::path(logdir->second) / "metrics.jsonl";
             fs::exists(log, ignored) && !fs::is_empty(log, ignored)) {
    return BadInput("--logdir=", logdir->second,
                    " has a run's logs but no checkpoint to resume from; choose another folder");
  } else if (used_before) {
    LOG(WARNING) << "--logdir=" << logdir->second << " has no checkpoint, so this is a new run";
  }
  return past;
}

absl::StatusOr<fs::path> ChooseLogdir(const Options& options) {
  if (!options.logdir.empty()) return fs::path(options.logdir);
  const Suite& suite = options.learner.suite;
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(suite.levels[0].name));
  std::string label =
      suite.levels.size() > 1 ? suite.name : fs::path(level.game).filename().string();
  return NewRunUnder(kRunsFolder, label.substr(label.rfind(':') + 1));
}

absl::StatusOr<fs::path> FindRun(const Settings& given, std::string_view command) {
  if (given.contains("logdir") && !given.at("logdir").empty()) return fs::path(given.at("logdir"));
  if (const std::optional<fs::path> newest = NewestRunUnder(kRunsFolder)) return *newest;
  return BadInput(command, " found no checkpoint under ", kRunsFolder,
                  "/; train first, or name a run with --logdir");
}

}  // namespace springbok
