// The table of --workers_csv_path, as spreadsheets save it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch/remote.h"

namespace springbok {

inline constexpr size_t kMaxWorkersBytes = 16 << 20;

struct WorkerRow {
  int line = 0;
  Login login;
  int port = 0;  // 0: not given.
  std::optional<std::string> gpus;
};

struct WorkersFile {
  std::vector<WorkerRow> learners;
  std::vector<WorkerRow> actors;
  std::vector<std::string> unknown_columns;
};

// An error begins with `name` and a line number. It never quotes a file that has passwords.
absl::StatusOr<WorkersFile> ParseWorkersFile(std::string_view bytes, const std::string& name);

}  // namespace springbok
