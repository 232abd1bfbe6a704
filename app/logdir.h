// Which folder a command works in, and what is already there.
#pragma once

#include <optional>
#include <string>

#include "app/options.h"

namespace springbok {

inline constexpr const char* kRunsFolder = "runs";

struct Past {
  std::optional<RunDirectory> directory;
  std::optional<Checkpoint> checkpoint;  // With --init_from, of a run that has not yet begun.
};

// For training. Refuses a run that the given flags may not resume.
absl::StatusOr<Past> OpenPast(const Settings& given);

// --logdir, or else a new folder under runs/.
absl::StatusOr<fs::path> ChooseLogdir(const Options& options);

// --logdir, or else the newest run under runs/. `command` names the asker in an error.
absl::StatusOr<fs::path> FindRun(const Settings& given, std::string_view command);

struct Chosen {
  fs::path logdir;
  Checkpoint checkpoint;
};

// By --logdir and --checkpoint.
absl::StatusOr<Chosen> ChooseCheckpoint(const Settings& given, std::string_view command);

// To play with a checkpoint. The level may be another, as when testing with sticky actions. The
// model may not.
absl::StatusOr<Options> OptionsToPlay(const Settings& given, Settings stored);

}  // namespace springbok
