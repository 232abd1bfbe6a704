#pragma once

#include <cmath>
#include <numeric>
#include <span>

namespace springbok {

inline double Mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

// The sample standard deviation. Needs at least two values.
inline double StandardDeviation(std::span<const double> values) {
  const double mean = Mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (values.size() - 1));
}

}  // namespace springbok
