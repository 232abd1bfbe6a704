// One score for each method, over its seeds and levels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/experiments.h"

namespace springbok {

// One run on one level.
struct RunScore {
  const History* run = nullptr;
  std::string level;
  double score = 0;  // At the end, as a return.
  double normalized = 0;
  Curve curve;  // Normalised.
};

struct MethodScore {
  const Method* method = nullptr;
  std::vector<RunScore> runs;
  int levels = 0;
  double interquartile_mean = 0;
  std::optional<std::pair<double, double>> interval;
  Band band;  // Those two against frames, as far as all of its runs have come.
};

enum class Normalization {
  kNone,   // There is one level.
  kHuman,  // 0 is random play, and 1 human play.
  kRange,  // 0 and 1 are the lowest and the highest that any of the runs has had on that level.
};

struct Aggregate {
  bool from_evaluations = false;  // If all runs have them. Otherwise from training games.
  Normalization normalization = Normalization::kNone;
  std::vector<MethodScore> methods;  // Those that have finished a game.
};

Aggregate AggregateOf(const Comparison& comparison);

}  // namespace springbok
