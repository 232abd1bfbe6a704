// What a run's logs say, small enough to draw.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/suite.h"
#include "results/curve.h"
#include "results/evals.h"
#include "store/league_files.h"
#include "store/starts.h"

namespace springbok {

// One level of a run. Curves are against frames.
struct LevelHistory {
  Curve training;
  std::optional<double> last_training;  // The mean return over the last tenth of the frames.
  Curve evaluations;
  std::map<std::string, Curve> evaluated_info;
  SuiteLevel reference;  // Its random and human scores.
};

struct History {
  std::string name;
  bool running = false;
  std::map<std::string, std::string> settings;
  std::map<std::string, Curve> metrics;  // Against frames. "return" is from the games themselves.
  Curve return_by_seconds;
  std::map<std::string, LevelHistory> levels;
  std::map<std::string, double> last;      // Each metric's latest number.
  std::map<std::string, int> bottlenecks;  // How many rows name each bottleneck.
  std::vector<Start> starts;
  std::vector<KeptTest> tests;
  std::vector<RatedSnapshot> ratings;

  std::string folder_name() const { return (fs::path(name) / "").parent_path().filename(); }
};

// Reads a run's logs, and skips rows that are damaged or still being written. The caller fills in
// the settings, and the levels' references.
absl::StatusOr<History> ReadHistory(const fs::path& logdir);

}  // namespace springbok
