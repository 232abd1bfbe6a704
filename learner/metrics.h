#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "learner/board.h"
#include "learner/inbox.h"
#include "learner/monitor.h"
#include "learner/run_directory.h"
#include "learner/scoreboard.h"
#include "learner/training_state.h"
#include "learner/updater.h"

namespace springbok {

struct MetricsOptions {
  Suite suite;
  int num_action_repeats = 1;
  int64_t total_frames = 0;
  kernels::LossOptions loss;
  bool quiet = false;  // Nothing goes to the console.
  int learners = 1;
  Monitor* monitor = nullptr;
};

// Where the run stands.
struct Standing {
  const Counters& counters;
  Traffic traffic;
  const std::vector<ActorInfo>& actors;
  double learning_rate = 0;
  // What the learner's main thread has done since it started.
  double batch_seconds = 0;
  double update_seconds = 0;
  double sync_seconds = 0;
};

// Writes metrics.jsonl, episodes.jsonl, status.json, the TensorBoard file and the progress line.
class Metrics {
 public:
  // The logs go on from `counters`. Without a `directory` it writes no file.
  static absl::StatusOr<Metrics> Open(const RunDirectory* directory, const MetricsOptions& options,
                                      const Counters& counters);

  void AddUpdate(const UpdateResult& result, std::span<const int64_t> lags);
  // Warns of each level once.
  void LeaveOut(const std::map<int, std::string>& reasons);
  // Also counts them, and keeps the latest returns, in `counters`.
  void AddEpisodes(std::span<const ReceivedEpisode> episodes, Counters& counters);
  // Writes and shows what is due, or with `last` everything.
  absl::Status Report(const Standing& standing, bool last);

 private:
  // Sums over the updates since the last row.
  struct Window {
    int64_t applied = 0;
    double policy = 0, baseline = 0, entropy = 0, total = 0, grad_norm = 0;
    double max_abs_log_rho = 0;
    int64_t unrolls = 0, lag = 0, max_lag = 0;
  };
  // Totals at some moment.
  struct Mark {
    double seconds = 0;
    int64_t frames = 0;
    double batch_seconds = 0, update_seconds = 0, sync_seconds = 0;
    Traffic traffic;
  };

  bool IsTask(int task) const { return task >= 0 && task < std::ssize(options_.suite.levels); }
  // The suite's scores, and whether they are partial. NaN before there are any.
  BoardWriter::Scalars SuiteScalars() const;
  absl::Status WriteRow(const Standing& standing);
  std::string ProgressLine(const Counters& counters) const;

  MetricsOptions options_;
  const RunDirectory* directory_ = nullptr;
  double held_at_ = 0;  // When the directory was last seen to be ours.
  AppendFile rows_;
  AppendFile episodes_;
  BoardWriter board_;
  Scoreboard scoreboard_;
  std::string unwritten_episodes_;
  Window window_;
  int64_t skipped_updates_ = 0;
  Mark last_row_;
  bool just_updated_ = false;
  bool terminal_ = false;
  double shown_at_ = 0;
  double frames_per_second_ = 0;  // Of the last row.
  std::string bottleneck_;
};

}  // namespace springbok
