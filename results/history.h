// What a run's logs say, small enough to draw.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/files.h"
#include "results/curve.h"
#include "results/evals.h"
#include "store/starts.h"

namespace springbok {

struct History {
  std::string name;
  bool running = false;
  std::map<std::string, std::string> settings;
  std::map<std::string, Curve> metrics;  // Against frames. "return" is from the games themselves.
  Curve return_by_seconds;
  std::map<std::string, double> last;      // Each metric's latest number.
  std::map<std::string, int> bottlenecks;  // How many rows name each bottleneck.
  std::vector<Start> starts;
  std::vector<KeptTest> tests;
};

// Reads a run's logs, and skips rows that are damaged or still being written. The caller fills in
// the settings.
absl::StatusOr<History> ReadHistory(const fs::path& logdir);

}  // namespace springbok
