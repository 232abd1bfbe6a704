// The interquartile mean over seeds and levels, as in Agarwal et al. (2021, arXiv:2108.13264).
#pragma once

#include <optional>
#include <utility>
#include <vector>

namespace springbok {

// For each level, a score for each of its runs. None is empty.
using ScoreTable = std::vector<std::vector<double>>;

// The mean of all scores but the lowest and the highest quarter, which is rounded down.
double InterquartileMean(const ScoreTable& scores);

// Its 95% interval, by the percentiles of a bootstrap that draws each level's runs apart. Nothing
// if a level has only one run. The same scores always give the same interval.
std::optional<std::pair<double, double>> BootstrapInterval(const ScoreTable& scores, int draws);

}  // namespace springbok
