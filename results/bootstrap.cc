#include "results/bootstrap.h"

#include <algorithm>
#include <span>

#include "common/random.h"
#include "results/statistics.h"

namespace springbok {
namespace {

// Reorders `values`.
double MiddleMean(std::vector<double>& values) {
  const auto quarter = std::ssize(values) / 4;
  std::ranges::nth_element(values, values.begin() + quarter);
  std::nth_element(values.begin() + quarter, values.end() - quarter, values.end());
  return Mean({values.begin() + quarter, values.end() - quarter});
}

}  // namespace

double InterquartileMean(const ScoreTable& scores) {
  std::vector<double> all;
  for (const std::vector<double>& level : scores) all.insert(all.end(), level.begin(), level.end());
  return MiddleMean(all);
}

std::optional<std::pair<double, double>> BootstrapInterval(const ScoreTable& scores, int draws) {
  if (std::ranges::any_of(scores, [](const auto& level) { return level.size() < 2; }))
    return std::nullopt;
  Random random(1);
  std::vector<double> means(draws);
  std::vector<double> drawn;
  for (double& mean : means) {
    drawn.clear();
    for (const std::vector<double>& level : scores) {
      for (size_t i = 0; i < level.size(); ++i)
        drawn.push_back(level[random.Below(static_cast<int>(level.size()))]);
    }
    mean = MiddleMean(drawn);
  }
  std::ranges::sort(means);
  return std::pair(means[draws / 40], means[draws - 1 - draws / 40]);
}

}  // namespace springbok
