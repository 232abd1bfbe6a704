#include "results/figures.h"

#include <functional>
#include <set>

#include "results/league_figures.h"
#include "results/lineage.h"

namespace springbok {
namespace {

using CurveOf = std::function<Curve(const History&)>;

template <typename T>
T EntryOr(const std::map<std::string, T>& map, const std::string& key) {
  return map.contains(key) ? map.at(key) : T();
}

Band BandOver(const std::vector<const History*>& runs, const CurveOf& curve_of) {
  std::vector<Curve> curves;
  curves.reserve(runs.size());
  for (const History* run : runs) curves.push_back(curve_of(*run));
  return Combine(curves);
}

class Drawer {
 public:
  Drawer(const Comparison& comparison, std::span<const History> runs)
      : comparison_(comparison), runs_(runs) {
    for (const History& run : runs) {
      for (const auto& [name, level] : run.levels)
        levels_[name].insert(level.evaluated_info.begin(), level.evaluated_info.end());
    }
  }

  Figure Ratings() const {
    return OfExperiments("Elo rating", "frames",
                         [](const History& run) { return RatingCurve(run.ratings); });
  }

  std::vector<Figure> Evaluations() const {
    std::vector<Figure> figures;
    for (const auto& [level, info] : levels_) {
      figures.push_back(OfLevel("Evaluation return", level, &LevelHistory::evaluations));
      for (const auto& [key, unused] : info) {
        figures.push_back(OfLevel("Evaluation " + key, level, [&](const LevelHistory& own) {
          return EntryOr(own.evaluated_info, key);
        }));
      }
    }
    return figures;
  }

  std::vector<Figure> Returns() const {
    std::vector<Figure> figures;
    figures.reserve(levels_.size() + 1);
    for (const auto& [level, info] : levels_)
      figures.push_back(OfLevel("Return", level, &LevelHistory::training));
    figures.push_back(OfExperiments("Return against time", "seconds", &History::return_by_seconds));
    return figures;
  }

  std::vector<Figure> Info() const {
    std::set<std::string> metrics;
    for (const History& run : runs_) {
      for (const auto& [name, curve] : run.metrics) {
        if (name.starts_with("info/")) metrics.insert(name);
      }
    }
    std::vector<Figure> figures;
    figures.reserve(metrics.size());
    for (const std::string& name : metrics) figures.push_back(OfMetric(name, name));
    return figures;
  }

  std::vector<Figure> Lineages() const {
    if (!IsPopulation(runs_)) return {};
    std::map<std::string, std::vector<Series>> by_setting;
    for (const Experiment& one : comparison_.experiments()) {
      for (const History* run : one.runs) {
        for (auto& [name, curve] : LineageOf(*run, runs_))
          by_setting[name].push_back({run->folder_name(), one.colour, {std::move(curve)}});
      }
    }
    std::vector<Figure> figures;
    figures.reserve(by_setting.size());
    for (auto& [name, series] : by_setting)
      figures.push_back({"Lineage of " + name, "frames", std::move(series), /*logarithmic=*/true});
    return figures;
  }

  Figure OfMetric(const std::string& title, const std::string& metric) const {
    return OfExperiments(title, "frames",
                         [&](const History& run) { return EntryOr(run.metrics, metric); });
  }

 private:
  Figure OfExperiments(const std::string& title, const std::string& x_label,
                       const CurveOf& curve_of) const {
    Figure figure = {title, x_label};
    for (const Experiment& one : comparison_.experiments())
      figure.series.push_back({one.label, one.colour, BandOver(one.runs, curve_of)});
    return figure;
  }

  // A method has the same colour on every level.
  Figure OfLevel(const std::string& title, const std::string& level,
                 const std::function<Curve(const LevelHistory&)>& curve_of) const {
    Figure figure = {levels_.size() > 1 ? title + " on " + level : title, "frames"};
    const auto of_run = [&](const History& run) { return curve_of(EntryOr(run.levels, level)); };
    for (const Method& method : comparison_.methods()) {
      std::vector<Series> own;
      for (const Experiment* one : method.experiments) {
        if (Band band = BandOver(one->runs, of_run); !band.mean.empty())
          own.push_back({one->label, one->colour, std::move(band)});
      }
      if (own.size() == 1) own[0] = {method.label, method.colour, own[0].band};
      figure.series.insert(figure.series.end(), own.begin(), own.end());
    }
    return figure;
  }

  const Comparison& comparison_;
  std::span<const History> runs_;
  // Every level, with the keys of its evaluations' info.
  std::map<std::string, std::map<std::string, Curve>> levels_;
};

}  // namespace

Figure AggregateFigure(const Aggregate& aggregate) {
  Figure figure = {"Interquartile mean", "frames"};
  for (const MethodScore& one : aggregate.methods)
    figure.series.push_back({one.method->label, one.method->colour, one.band});
  return figure;
}

std::vector<Section> SectionsOf(const Comparison& comparison, std::span<const History> runs) {
  const Drawer draw(comparison, runs);
  std::vector<Section> sections = {
      {"League", {draw.Ratings()}},
      {"Evaluation", draw.Evaluations()},
      {"Return", draw.Returns()},
      {"The task's own metrics", draw.Info()},
      {"Lineages", draw.Lineages()},
      {"Speed",
       {draw.OfMetric("Frames a second", "frames_per_second"),
        draw.OfMetric("Policy lag, in updates", "policy_lag"),
        draw.OfMetric("Share of the learner's time spent waiting", "learner_wait_share"),
        draw.OfMetric("Share of the actors' time spent waiting", "actor_wait_share"),
        draw.OfMetric("Share spent synchronising learners", "learner_sync_share"),
        draw.OfMetric("Actors", "actors")}},
      {"Losses",
       {draw.OfMetric("Total loss", "total_loss"), draw.OfMetric("Policy loss", "policy_loss"),
        draw.OfMetric("Baseline loss", "baseline_loss"),
        draw.OfMetric("Entropy loss", "entropy_loss"), draw.OfMetric("Gradient norm", "grad_norm"),
        draw.OfMetric("Learning rate", "learning_rate")}}};
  for (Section& section : sections) std::erase_if(section.figures, std::mem_fn(&Figure::empty));
  std::erase_if(sections, [](const Section& section) { return section.figures.empty(); });
  return sections;
}

}  // namespace springbok
