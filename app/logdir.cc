#include "app/logdir.h"

#include "absl/log/log.h"
#include "app/flags.h"
#include "app/settings.h"
#include "levels/suites.h"

namespace springbok {

namespace {

// Its weights alone. Its settings, or with another level those of its model, become defaults.
absl::StatusOr<Checkpoint> StartingPoint(const Settings& given) {
  std::error_code ignored;
  const std::string& from = given.at("init_from");
  SB_ASSIGN_OR_RETURN(Chosen chosen,
                      ChooseCheckpoint({{fs::is_directory(from, ignored) ? "logdir" : "checkpoint",
                                         fs::path(".") / from}},
                                       "--init_from"));
  Checkpoint start = {.spec = chosen.checkpoint.spec};
  for (auto& [name, tensor] : chosen.checkpoint.tensors) {
    if (name.starts_with("weights/")) start.tensors[name] = std::move(tensor);
  }
  for (const auto& [name, value] : Select(chosen.checkpoint.settings, kInCheckpoint)) {
    if (!given.contains("level_name") || FindFlag(name)->group == "Model" || name == "popart")
      start.settings[name] = value;
  }
  start.settings.erase("model_checksum");
  start.settings["normalize_frames"] = "0";  // New statistics would not fit the weights.
  return start;
}

absl::StatusOr<Past> OpenLogdir(const Settings& given) {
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

}  // namespace

absl::StatusOr<Past> OpenPast(const Settings& given) {
  SB_ASSIGN_OR_RETURN(Past past, OpenLogdir(given));
  if (!past.checkpoint && given.contains("init_from") && !given.at("init_from").empty()) {
    SB_ASSIGN_OR_RETURN(past.checkpoint, StartingPoint(given));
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

absl::StatusOr<Chosen> ChooseCheckpoint(const Settings& given, std::string_view command) {
  const std::string which = given.contains("checkpoint") ? given.at("checkpoint") : "newest";
  Chosen chosen;
  fs::path file = which;
  if (NamesFile(which) && !given.contains("logdir")) {
    chosen.logdir = (fs::path(".") / which).parent_path();
    if (chosen.logdir.filename() == "checkpoints") chosen.logdir = chosen.logdir.parent_path();
  } else {
    SB_ASSIGN_OR_RETURN(chosen.logdir, FindRun(given, command));
  }
  if (which == "newest") {
    SB_ASSIGN_OR_RETURN(std::optional<Checkpoint> newest, LoadNewestCheckpoint(chosen.logdir));
    if (!newest)
      return BadInput(command, " found no checkpoint in --logdir=", chosen.logdir.string());
    return Chosen{chosen.logdir, *std::move(newest)};
  }
  if (!NamesFile(which))
    file = chosen.logdir /
           (which == "best" ? kBestCheckpoint : "checkpoints/" + which + ".safetensors");
  absl::StatusOr<Checkpoint> checkpoint = ReadCheckpoint(file);
  if (!checkpoint.ok())
    return BadInput(command, " has no such checkpoint: ", checkpoint.status().message());
  return Chosen{chosen.logdir, *std::move(checkpoint)};
}

absl::StatusOr<Options> OptionsToPlay(const Settings& given, Settings stored) {
  SB_ASSIGN_OR_RETURN(const Suite trained, FindSuite(stored["level_name"]));
  if (given.contains("level_name") && !IsSameLevel(given.at("level_name"), stored["level_name"])) {
    stored.erase("level_name");
    stored.erase("sticky_action_probability");
  }
  SB_RETURN_IF_ERROR(CheckSame(given, stored, kUnchanging, "the checkpoint"));
  SB_ASSIGN_OR_RETURN(Options options, MakeOptions(given, stored));
  options.acting.model.tasks = static_cast<int>(trained.levels.size());
  return options;
}

}  // namespace springbok
