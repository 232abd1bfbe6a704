#include "learner/progress_line.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "common/console.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr double kLiveLineSeconds = 0.25;
constexpr double kPlainLineSeconds = 9;

}  // namespace

// The first plain line comes with the first row.
ProgressLine::ProgressLine(int64_t total_frames, double seconds)
    : total_frames_(total_frames),
      terminal_(ConsoleIsTerminal()),
      shown_at_(seconds + Metrics::kRowSeconds - kPlainLineSeconds) {}

void ProgressLine::ShowIfDue(const Metrics& metrics) {
  const double now = metrics.counters().seconds;
  const int64_t rows = metrics.latest_row().number;
  const bool new_row = std::exchange(rows_seen_, rows) != rows;
  if (terminal_ && now - shown_at_ >= kLiveLineSeconds) {
    ShowLiveLine(Text(metrics));
    shown_at_ = now;
  } else if (!terminal_ && new_row && now - shown_at_ >= kPlainLineSeconds) {
    LOG(INFO) << Text(metrics);
    shown_at_ = now;
  }
}

void ProgressLine::ShowLast(const Metrics& metrics) const { LOG(INFO) << Text(metrics); }

std::string ProgressLine::Text(const Metrics& metrics) const {
  const Counters& counters = metrics.counters();
  const size_t games = counters.recent_returns.size();
  const double left = std::max<int64_t>(total_frames_ - counters.frames, 0);
  std::string line = absl::StrFormat(
      "%3.0f%%  %s frames  return %s", std::floor(100 - 100 * left / total_frames_),
      HumanCount(counters.frames),
      games == 0 ? "-" : absl::StrFormat("%.2f", counters.SumOfRecentReturns() / games));
  if (const Scoreboard& scoreboard = metrics.scoreboard(); !scoreboard.scores().empty()) {
    absl::StrAppendFormat(&line, "  score %.1f%s", scoreboard.scores()[0],
                          scoreboard.partial() ? " (partial)" : "");
  }
  const LatestRow& row = metrics.latest_row();
  if (row.frames_per_second <= 0) return line;
  absl::StrAppend(&line, "  ", HumanCount(row.frames_per_second), " frames/s  ",
                  HumanDuration(left / row.frames_per_second),
                  " left  bottleneck: ", row.bottleneck);
  return line;
}

}  // namespace springbok
