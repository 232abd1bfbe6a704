// What a run's logs say, small enough to draw.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/files.h"
#include "results/curve.h"

namespace springbok {

struct History {
  std::string name;
  bool running = false;
  std::map<std::string, std::string> settings;
  std::map<std::string, Curve> metrics;  // Against frames. "return" is from the games themselves.
  Curve return_by_seconds;
  std::map<std::string, double> last;      // Each metric's latest number.
  std::map<std::string, int> bottlenecks;  // In how many rows.
  std::optional<double> tested;
};

// Leaves the settings to the caller. Passes over a row that is still being written.
History ReadHistory(const fs::path& logdir);

}  // namespace springbok
