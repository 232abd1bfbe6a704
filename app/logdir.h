// Which folder a command works in, and what is already there.
#pragma once

#include <string>

#include "app/options.h"

namespace springbok {

inline constexpr const char* kRunsFolder = "runs";

// --logdir, or else a new folder under runs/.
absl::StatusOr<fs::path> ChooseLogdir(const Options& options);

// --logdir, or else the newest run under runs/. `command` names the asker in an error.
absl::StatusOr<fs::path> FindRun(const Settings& given, std::string_view command);

struct ChosenCheckpoint {
  fs::path logdir;
  fs::path file;
  Checkpoint checkpoint;
  Settings settings;  // The checkpoint's.
};

// Whether --checkpoint asks for one other than the newest.
bool NamesCheckpoint(const Settings& given);

// The --logdir or the --checkpoint that names this run's folder or file.
Settings ChoiceOf(const std::string& path);

// By --logdir and --checkpoint.
absl::StatusOr<ChosenCheckpoint> ChooseCheckpoint(const Settings& given, std::string_view command);

// Those of the run's last start. `stored` are those of its newest checkpoint.
Settings LatestSettings(const fs::path& logdir, const Flags& stored = {});

// What --init_from and --checkpoint name together, as a value for --init_from alone.
std::string OriginIn(const Settings& given);
// Refuses an --init_from that the run in `logdir` did not begin with. The command that began a run
// may be given again, as a scheduler does.
absl::Status CheckOrigin(const Settings& given, const fs::path& logdir);

// ChooseCheckpoint for a test or an export, which take no weights from --init_from.
absl::StatusOr<ChosenCheckpoint> ChooseToPlay(const Settings& given, std::string_view command);

// To play with a checkpoint. The level may be another, as when testing with sticky actions. The
// model may not.
absl::StatusOr<Options> OptionsToPlay(const Settings& given, const Settings& stored);

}  // namespace springbok
