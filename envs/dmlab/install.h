// Where the user's DeepMind Lab is, and whether it has what a level needs.
#pragma once

#include <string>

#include "common/files.h"

namespace springbok::dmlab {

inline constexpr const char* kLibraryFile = "libdmlab_headless_sw.so";

// The runfiles folder in or at `given`. If that is empty: $DMLAB_PATH, or else a deepmind_lab
// package of the Pythons that the environment points to. No Python is run.
absl::StatusOr<fs::path> FindInstall(const std::string& given);

// For levels that generate their maps.
absl::Status CheckMapCompiler(const fs::path& runfiles);

// DMLab would notice a missing image only in mid-episode, by aborting.
absl::Status CheckDataset(const std::string& dataset_path);

}  // namespace springbok::dmlab
