// starts.jsonl: how each start of a run was set, and what it changed.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/files.h"

namespace springbok {

struct Change {
  std::string from;
  std::string to;
};

struct Start {
  int64_t start = 0;  // The first is 1.
  int64_t frames = 0;
  std::map<std::string, Change> changed;
  std::string weights_from;                     // The checkpoint of --init_from or --copy_from.
  std::map<std::string, std::string> settings;  // As in config.flags.
  std::vector<std::string> given;  // The names of those that were not left to their defaults.
};

// Oldest first, without lines that are damaged.
std::vector<Start> ReadStarts(const fs::path& logdir);
absl::Status AppendStart(const fs::path& logdir, const Start& start);

}  // namespace springbok
