#include "results/evaluation.h"

#include <boost/math/distributions/students_t.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "common/text.h"
#include "results/statistics.h"

namespace springbok {
namespace {

using OrderedJson = nlohmann::ordered_json;

// The 95% confidence interval of the mean, by Student's t. Null for one game.
OrderedJson Interval(const std::vector<double>& values) {
  const double count = values.size();
  if (count < 2) return nullptr;
  const double mean = Mean(values);
  const double reach = quantile(boost::math::students_t(count - 1), 0.975) *
                       StandardDeviation(values) / std::sqrt(count);
  return {mean - reach, mean + reach};
}

void PrintTable(const Suite& suite, const std::vector<std::optional<double>>& means) {
  int width = 0;
  for (const SuiteLevel& level : suite.levels) width = std::max<int>(width, level.name.size());
  const bool scored = suite.summary != Summary::kNone;
  LOG(INFO) << absl::StrFormat("%-*s %12s%s", width, "level", "mean return",
                               scored ? "  % of human" : "");
  for (size_t i = 0; const SuiteLevel& level : suite.levels) {
    const std::optional<double>& mean = means[i++];
    const std::optional<double> score = mean && scored ? level.Normalize(*mean) : std::nullopt;
    LOG(INFO) << absl::StrFormat("%-*s %12s%s", width, level.name,
                                 mean ? absl::StrFormat("%.2f", *mean) : "left out",
                                 score ? absl::StrFormat("%12.1f", *score) : "");
  }
}

}  // namespace

std::string ReportTest(const Suite& suite, const std::vector<LevelResult>& results,
                       const TestSubject& subject) {
  OrderedJson report = {{"mean_return", 0},
                        {"confidence_interval", nullptr},
                        {"frames", subject.frames},
                        {"checkpoint", subject.checkpoint},
                        {"level_name", subject.level_name},
                        {"options", subject.options}};
  std::vector<double> all;
  std::vector<std::optional<double>> means;
  for (const LevelResult& result : results) {
    const SuiteLevel& level = suite.levels[means.size()];
    if (result.returns.empty()) {
      means.emplace_back();
      report["left_out"][level.name] = result.left_out;
      continue;
    }
    const double mean = Mean(result.returns);
    means.emplace_back(mean);
    all.insert(all.end(), result.returns.begin(), result.returns.end());
    OrderedJson& entry =
        report["levels"][level.name] = {{"mean_return", mean},
                                        {"confidence_interval", Interval(result.returns)},
                                        {"returns", result.returns}};
    if (const std::optional<double> score = level.Normalize(mean))
      entry["human_normalized"] = *score;
    for (const auto& [key, values] : result.info) {
      entry["info"][key] = Mean(values);
      LOG_IF(INFO, results.size() == 1) << Printable(key) << ": mean " << Mean(values);
    }
  }
  report["mean_return"] = Mean(all);
  const OrderedJson interval = report["confidence_interval"] = Interval(all);
  const auto played = std::ssize(report["levels"]);
  const bool partial = played < std::ssize(results);
  if (results.size() > 1) {
    PrintTable(suite, means);
    report["partial"] = partial;
  }
  LOG(INFO) << absl::StrFormat("mean return %.2f over %s (lowest %g, highest %g)", Mean(all),
                               Plural(std::ssize(all), "game"), std::ranges::min(all),
                               std::ranges::max(all))
            << (interval.is_null()
                    ? ""
                    : absl::StrFormat(", 95%% interval %.2f to %.2f", interval[0].get<double>(),
                                      interval[1].get<double>()));
  const std::vector<double> scores = suite.Scores(means);
  for (size_t i = 0; const std::string& name : suite.ScoreNames()) {
    const double score = scores[i++];
    report["scores"][name] = score;
    LOG(INFO) << absl::StrFormat("human-normalised score, %s: %.1f", name, score)
              << (partial ? absl::StrFormat(" (PARTIAL: %d of %d levels)", played, results.size())
                          : "");
  }
  return report.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
}

std::string Indented(const std::string& json) { return OrderedJson::parse(json).dump(2) + "\n"; }

}  // namespace springbok
