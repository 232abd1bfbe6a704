#include "common/suite.h"

#include <algorithm>

#include "absl/log/log.h"

namespace springbok {

std::optional<double> SuiteLevel::Normalize(double mean_return) const {
  if (human == random) return std::nullopt;
  return 100 * (mean_return - random) / (human - random);
}

std::vector<std::string> Suite::ScoreNames() const {
  if (summary == Summary::kMeanAndCapped) return {"no_cap", "cap_100"};
  if (summary == Summary::kMedianAndMean) return {"median", "mean"};
  return {};
}

std::vector<double> Suite::Scores(std::span<const std::optional<double>> mean_returns) const {
  std::vector<double> scores;
  double sum = 0;
  double capped = 0;
  for (size_t i = 0; const std::optional<double>& mean : mean_returns) {
    const SuiteLevel& level = levels[i++];
    const std::optional<double> score = mean ? level.Normalize(*mean) : std::nullopt;
    if (!score) continue;
    sum += scores.emplace_back(*score);
    capped += std::min(*score, 100.0);
  }
  const size_t count = scores.size();
  if (count == 0 || summary == Summary::kNone) return {};
  if (summary == Summary::kMeanAndCapped) return {sum / count, capped / count};
  std::ranges::sort(scores);
  return {(scores[(count - 1) / 2] + scores[count / 2]) / 2, sum / count};
}

void WarnLeftOut(const SuiteLevel& level, const std::string& reason) {
  LOG(WARNING) << "LEAVING OUT " << level.name << ", so the score is PARTIAL: " << reason;
}

}  // namespace springbok
