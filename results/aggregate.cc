#include "results/aggregate.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "results/bootstrap.h"

namespace springbok {
namespace {

constexpr int kFinalDraws = 20'000;
constexpr int kCurveDraws = 2'000;
constexpr int kCurveIntervals = 40;

// The returns that become 0 and 1.
struct Scale {
  double zero = INFINITY;
  double one = -INFINITY;

  void Cover(double score) {
    zero = std::min(zero, score);
    one = std::max(one, score);
  }
  double Normalize(double score) const { return one == zero ? 0 : (score - zero) / (one - zero); }
};

bool IsEvaluated(const History* run) {
  return std::ranges::any_of(run->levels,
                             [](const auto& level) { return !level.second.evaluations.empty(); });
}

std::vector<RunScore> ScoresOf(const Method& method, bool from_evaluations) {
  std::vector<RunScore> scores;
  for (const History* run : method.runs()) {
    for (const auto& [name, level] : run->levels) {
      const Curve& curve = from_evaluations ? level.evaluations : level.training;
      if (curve.empty()) continue;
      scores.push_back(
          {.run = run,
           .level = name,
           .score = from_evaluations ? curve.back().y : level.last_training.value_or(0),
           .curve = curve});
    }
  }
  return scores;
}

void Normalize(Aggregate& aggregate) {
  std::map<std::string, Scale> ranges, humans;
  for (const MethodScore& method : aggregate.methods) {
    for (const RunScore& one : method.runs) {
      ranges[one.level].Cover(one.score);
      for (const Point& point : one.curve) ranges[one.level].Cover(point.y);
      const SuiteLevel& known = one.run->levels.at(one.level).reference;
      if (known.Normalize(0)) humans[one.level] = {known.random, known.human};
    }
  }
  if (ranges.size() > 1)
    aggregate.normalization =
        humans.size() == ranges.size() ? Normalization::kHuman : Normalization::kRange;
  for (MethodScore& method : aggregate.methods) {
    for (RunScore& one : method.runs) {
      Scale scale = {0, 1};
      if (aggregate.normalization == Normalization::kHuman) scale = humans.at(one.level);
      if (aggregate.normalization == Normalization::kRange) scale = ranges.at(one.level);
      one.normalized = scale.Normalize(one.score);
      for (Point& point : one.curve) point.y = scale.Normalize(point.y);
    }
  }
}

ScoreTable TableOf(const std::vector<RunScore>& runs,
                   const std::function<double(const RunScore&)>& score) {
  std::map<std::string, std::vector<double>> levels;
  for (const RunScore& one : runs) levels[one.level].push_back(score(one));
  ScoreTable table;
  for (auto& [name, scores] : levels) table.push_back(std::move(scores));
  return table;
}

Band BandOf(const std::vector<RunScore>& runs) {
  std::vector<const Curve*> curves;
  double first = 0, last = INFINITY;
  for (const RunScore& one : runs) {
    curves.push_back(&one.curve);
    first = std::max(first, one.curve.front().x);
    last = std::min(last, one.curve.back().x);
  }
  Band band;
  if (first > last) return band;
  for (const double x : SamplePoints(curves, first, last, kCurveIntervals)) {
    const ScoreTable table =
        TableOf(runs, [x](const RunScore& one) { return ValueAt(one.curve, x); });
    band.mean.push_back({x, InterquartileMean(table)});
    if (const auto interval = BootstrapInterval(table, kCurveDraws)) {
      band.low.push_back({x, interval->first});
      band.high.push_back({x, interval->second});
    }
  }
  return band;
}

}  // namespace

Aggregate AggregateOf(const Comparison& comparison) {
  Aggregate aggregate = {
      .from_evaluations = std::ranges::all_of(comparison.experiments(), [](const Experiment& one) {
        return std::ranges::all_of(one.runs, IsEvaluated);
      })};
  for (const Method& method : comparison.methods()) {
    std::vector<RunScore> runs = ScoresOf(method, aggregate.from_evaluations);
    if (!runs.empty()) aggregate.methods.push_back({&method, std::move(runs)});
  }
  Normalize(aggregate);
  for (MethodScore& method : aggregate.methods) {
    const ScoreTable table = TableOf(method.runs, &RunScore::normalized);
    method.levels = static_cast<int>(table.size());
    method.interquartile_mean = InterquartileMean(table);
    method.interval = BootstrapInterval(table, kFinalDraws);
    method.band = BandOf(method.runs);
  }
  return aggregate;
}

}  // namespace springbok
