// Which folder a command works in, and what is already there.
#pragma once

#include <optional>
#include <string>

#include "app/options.h"

namespace springbok {

inline constexpr const char* kRunsFolder = "runs";

struct Past {
  std::optional<RunDirectory> directory;
  std::optional<Checkpoint> checkpoint;
};

// For training. Refuses a run that the given flags may not resume.
absl::StatusOr<Past> OpenPast(const Settings& given);

// --logdir, or else a new folder under runs/.
absl::StatusOr<fs::path> ChooseLogdir(const Options& options);

// --logdir, or else the newest run under runs/. `command` names the asker in an error.
absl::StatusOr<fs::path> FindRun(const Settings& given, std::string_view command);

}  // namespace springbok
