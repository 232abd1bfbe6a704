#pragma once

#include "app/bench_stages.h"

namespace springbok {

struct TimedRun {
  double frames_per_second = 0;
  Floor floor;
};

// Trains with real actor processes for --bench_secs of timed updates. A shared machine's speed
// drifts from second to second, so the run is paused several times to measure the floor.
absl::StatusOr<TimedRun> TimeRun(Settings given, const Options& options, bool bfloat16);

}  // namespace springbok
