#pragma once

#include <cstdint>

#include "store/metrics.h"

namespace springbok {

// The run's progress on the console: one line that is redrawn on a terminal, and otherwise a new
// line at about every third row of metrics.
class ProgressLine {
 public:
  // The run has lasted `seconds` so far.
  ProgressLine(int64_t total_frames, double seconds);

  void ShowIfDue(const Metrics& metrics);
  void ShowLast(const Metrics& metrics) const;

 private:
  std::string Text(const Metrics& metrics) const;

  int64_t total_frames_;
  bool terminal_;
  double shown_at_;
  int64_t rows_seen_ = 0;
};

}  // namespace springbok
