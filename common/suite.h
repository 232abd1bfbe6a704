// The levels of a run, and their human-normalised score.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace springbok {

struct SuiteLevel {
  std::string name;
  // The mean returns of a random player and a human one. Equal if they are not known.
  double random = 0;
  double human = 0;

  // 0 for a random player and 100 for a human one.
  std::optional<double> Normalize(double mean_return) const;
};

// How the levels' normalised scores are summed up.
enum class Summary { kNone, kMeanAndCapped, kMedianAndMean };

// A level's index is its level id.
struct Suite {
  std::string name;
  std::vector<SuiteLevel> levels;
  Summary summary = Summary::kNone;

  // "no_cap" and "cap_100", or "median" and "mean".
  std::vector<std::string> ScoreNames() const;
  // The scores that ScoreNames names, over the levels that have a mean return. Empty if none has.
  std::vector<double> Scores(std::span<const std::optional<double>> mean_returns) const;
};

void WarnLeftOut(const SuiteLevel& level, const std::string& reason);

}  // namespace springbok
