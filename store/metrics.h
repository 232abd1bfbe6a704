#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "store/evaluation_log.h"
#include "store/progress.h"
#include "store/run_directory.h"
#include "store/scoreboard.h"
#include "store/tensorboard.h"
#include "store/training_state.h"

namespace springbok {

struct MetricsOptions {
  Suite suite;
  int num_action_repeats = 1;
  int64_t total_frames = 0;
  int learners = 1;
  int log_episodes_every = 1;          // Of each level.
  std::vector<std::string> info_keys;  // Beside kSuccessKey. Others are not logged.
  int64_t stop_at_frames = 0;
};

// The figures of the latest row of metrics.jsonl that others show.
struct LatestRow {
  int64_t number = 0;  // Rows since this start.
  double frames_per_second = 0;
  std::string bottleneck;
  std::string status;  // As in status.json.
};

// Turns a run's progress into metrics.jsonl, episodes.jsonl, status.json and the TensorBoard file.
// Its only clock is the progress's own. Used by one thread.
class Metrics {
 public:
  // Rows come this often, but sooner in the first seconds of a start, so that it has a curve.
  static constexpr double kRowSeconds = 3;

  // The logs go on from `counters`. Without a `directory` it writes no file.
  static absl::StatusOr<Metrics> Open(const RunDirectory* directory, const MetricsOptions& options,
                                      const Counters& counters);

  // Counts the progress, and writes a row if one is due, or if this is the `last`.
  absl::Status Add(const Progress& progress, bool last = false);
  // Only for TensorBoard.
  absl::Status AddEvaluation(const Evaluation& evaluation);
  // Writes the episodes that have been counted. Fails if the directory is no longer this run's.
  absl::Status Flush();

  // Those of the latest progress, with the episodes counted.
  const Counters& counters() const { return counters_; }
  const Scoreboard& scoreboard() const { return scoreboard_; }
  const LatestRow& latest_row() const { return latest_row_; }

 private:
  struct Tally {
    double sum = 0;
    int64_t count = 0;
  };
  struct LevelLog {
    std::string json_name;
    int64_t games = 0;  // Since this start.
    Tally returns;      // These three are since the last row.
    double steps = 0;
    std::map<std::string, Tally> info;
  };
  // Sums over the updates since the last row.
  struct Window {
    int64_t applied = 0;
    double policy = 0, baseline = 0, entropy = 0, total = 0, grad_norm = 0;
    double max_abs_log_rho = 0;
    int64_t unrolls = 0, lag = 0, max_lag = 0;
    std::map<std::string_view, Tally> diagnostics;
  };
  // The totals when the last row was written.
  struct Totals {
    double seconds = 0;
    int64_t frames = 0;
    BusySeconds busy;
    Traffic traffic;
  };

  bool IsLevel(int level) const { return level >= 0 && level < std::ssize(options_.suite.levels); }
  void AddUpdate(const UpdateRecord& update);
  void AddEpisode(const EpisodeRecord& episode);
  // Returns the part that is logged.
  Info AddInfo(const Info& info, LevelLog& level);
  // The suite's scores, and whether they are partial. NaN before there are any.
  TensorBoardWriter::Scalars SuiteScalars() const;
  void AddGamesToBoard();
  absl::Status WriteRow(const Progress& progress);

  MetricsOptions options_;
  const RunDirectory* directory_ = nullptr;
  AppendFile rows_;
  AppendFile episodes_;
  TensorBoardWriter board_;
  std::string unwritten_episodes_;
  Counters counters_;
  std::vector<LevelLog> levels_;
  Scoreboard scoreboard_;
  bool has_new_scores_ = false;  // Since the last row.
  Window window_;
  std::map<std::string, Tally> info_;  // Since the last row, for each key that has been seen.
  double started_at_ = 0;
  int64_t skipped_updates_ = 0;
  Totals at_last_row_;
  LatestRow latest_row_;
};

}  // namespace springbok
