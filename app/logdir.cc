#include "app/logdir.h"

#include "common/text.h"
#include "config/arguments.h"
#include "config/compare.h"
#include "config/inherit.h"
#include "config/stored.h"
#include "config/usage.h"
#include "levels/suites.h"

namespace springbok {

namespace {

constexpr const char* kNewest = "newest";

// `which` is best, or a number of frames. A league's snapshot stands in for a missing checkpoint.
fs::path CheckpointIn(const fs::path& logdir, const std::string& which) {
  if (which == "best") return logdir / kBestCheckpoint;
  const std::string name = which + ".safetensors";
  std::error_code ignored;
  const bool in_league = !fs::exists(logdir / "checkpoints" / name, ignored) &&
                         fs::exists(logdir / "league" / name, ignored);
  return logdir / (in_league ? "league" : "checkpoints") / name;
}

// Either may be gone by now.
bool IsSamePlace(const std::string& a, const std::string& b) {
  const auto resolve = [](const std::string& path) {
    std::error_code ignored;
    return ValidUtf8((fs::weakly_canonical(fs::absolute(path, ignored), ignored) / "").string());
  };
  return !a.empty() && !b.empty() && resolve(a) == resolve(b);
}

absl::StatusOr<ChosenCheckpoint> WithSettings(ChosenCheckpoint chosen) {
  SB_ASSIGN_OR_RETURN(chosen.settings, ReadStoredSettings(chosen.checkpoint.settings));
  return chosen;
}

}  // namespace

absl::StatusOr<fs::path> ChooseLogdir(const Options& options) {
  if (!options.config.logdir.empty()) return fs::path(options.config.logdir);
  const Suite& suite = options.learner.suite;
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(suite.levels[0].name));
  std::string label =
      suite.levels.size() > 1 ? suite.name : fs::path(level.game).filename().string();
  return NewRunUnder(kRunsFolder, label.substr(label.rfind(':') + 1));
}

absl::StatusOr<fs::path> FindRun(const Settings& given, std::string_view command) {
  if (IsSet(given.logdir)) return fs::path(*given.logdir);
  if (const std::optional<fs::path> newest = NewestRunUnder(kRunsFolder)) return *newest;
  return BadInput(command, " found no checkpoint under ", kRunsFolder,
                  "/; train first, or name a run with --logdir");
}

bool NamesCheckpoint(const Settings& given) {
  return given.checkpoint.value_or(kNewest) != kNewest;
}

// With a folder before it, even a file called "best" is taken for a file.
Settings ChoiceOf(const std::string& path) {
  std::error_code ignored;
  Settings choice;
  (fs::is_directory(path, ignored) ? choice.logdir : choice.checkpoint) =
      (fs::path(".") / path).string();
  return choice;
}

absl::StatusOr<ChosenCheckpoint> ChooseCheckpoint(const Settings& given, std::string_view command) {
  const std::string which = given.checkpoint.value_or(kNewest);
  ChosenCheckpoint chosen;
  if (NamesFile(which) && !given.logdir) {
    chosen.logdir = (fs::path(".") / which).parent_path();
    std::error_code ignored;
    const bool in_league = chosen.logdir.filename() == "league" &&
                           fs::exists(chosen.logdir.parent_path() / "config.flags", ignored);
    if (chosen.logdir.filename() == "checkpoints" || in_league)
      chosen.logdir = chosen.logdir.parent_path();
  } else {
    SB_ASSIGN_OR_RETURN(chosen.logdir, FindRun(given, command));
  }
  if (which == kNewest) {
    SB_ASSIGN_OR_RETURN(std::optional<Checkpoint> newest, LoadNewestCheckpoint(chosen.logdir));
    if (!newest)
      return BadInput(command, " found no checkpoint in --logdir=", chosen.logdir.string());
    return WithSettings({chosen.logdir, CheckpointPath(chosen.logdir, newest->counters.frames),
                         *std::move(newest)});
  }
  const fs::path file = NamesFile(which) ? fs::path(which) : CheckpointIn(chosen.logdir, which);
  absl::StatusOr<Checkpoint> checkpoint = ReadCheckpoint(file);
  if (!checkpoint.ok())
    return BadInput(command, " has no such checkpoint: ", checkpoint.status().message());
  return WithSettings({chosen.logdir, file, *std::move(checkpoint)});
}

Settings LatestSettings(const fs::path& logdir, const Flags& stored) {
  if (const std::vector<Start> starts = ReadStarts(logdir); !starts.empty())
    return FromFlags(starts.back().settings, kInConfig).value_or(Settings());
  // The first release kept no record of starts.
  const std::array flagfile = {"--flagfile=" + (logdir / "config.flags").string()};
  return Merge(FromFlags(stored, kInConfig).value_or(Settings()),
               ParseArguments(flagfile).value_or(Settings()));
}

std::string OriginIn(const Settings& given) {
  const std::string& from = *given.init_from;
  return NamesCheckpoint(given) ? CheckpointIn(from, *given.checkpoint).string() : from;
}

absl::Status CheckOrigin(const Settings& given, const fs::path& logdir) {
  if (!IsSet(given.init_from)) return absl::OkStatus();
  const std::string origin = LatestSettings(logdir).init_from.value_or("");
  if (IsSamePlace(OriginIn(given), origin)) return absl::OkStatus();
  return BadInput("--init_from=", OriginIn(given), " conflicts with the run in ", logdir.string(),
                  ", which began from ", origin.empty() ? "scratch" : origin,
                  "; leave it out, or train in a new --logdir");
}

absl::StatusOr<ChosenCheckpoint> ChooseToPlay(const Settings& given, std::string_view command) {
  SB_ASSIGN_OR_RETURN(ChosenCheckpoint chosen, ChooseCheckpoint(given, command));
  SB_RETURN_IF_ERROR(CheckOrigin({.init_from = given.init_from}, chosen.logdir));
  return chosen;
}

absl::StatusOr<Options> OptionsToPlay(const Settings& given, const Settings& stored) {
  SB_ASSIGN_OR_RETURN(const Suite trained, FindSuite(stored.level_name.value_or("")));
  SB_ASSIGN_OR_RETURN(const Settings inherited, Inherit(given, stored));
  SB_RETURN_IF_ERROR(CheckSame(given, inherited, kUnchanging, "the checkpoint"));
  SB_ASSIGN_OR_RETURN(Options options, MakeOptions(given, inherited));
  SB_RETURN_IF_ERROR(CheckApplies(given, inherited, options.family));
  options.acting.model.levels = static_cast<int>(trained.levels.size());
  return options;
}

}  // namespace springbok
