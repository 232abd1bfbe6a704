#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace springbok {

// Flat buffers in host memory, laid out by the plan. Those that the optimizer does not use are
// empty.
struct TrainingState {
  std::vector<float> weights;  // With the input's statistics.
  std::vector<float> mean_square;
  std::vector<float> mean_gradient;
  std::vector<float> velocity;
  int64_t optimizer_steps = 0;
  std::vector<float> mean_weights;  // So far, of a run that is to end with their mean.
};

// How far a run has come, over all its starts.
struct Counters {
  int64_t frames = 0;  // Emulator frames that were learnt from.
  int64_t steps = 0;   // The same, in agent steps.
  int64_t updates = 0;
  int64_t episodes = 0;
  int64_t starts = 0;
  double seconds = 0;
  std::vector<double> recent_returns;  // The last 100, oldest first.

  double SumOfRecentReturns() const {
    return std::accumulate(recent_returns.begin(), recent_returns.end(), 0.0);
  }
};

}  // namespace springbok
