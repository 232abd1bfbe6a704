#include "results/report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/text.h"
#include "results/chart.h"
#include "results/statistics.h"

namespace springbok {
namespace {

using Settings = std::map<std::string, std::string>;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Springbok report</title>
<style>
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1400px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.6em }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3em 1.4em .3em 0; border-bottom: 1px solid #8884 }
.charts { display: grid; gap: 1.2em; grid-template-columns: repeat(auto-fit, minmax(min(380px, 100%), 1fr)) }
figure { margin: 0 }
figcaption { font-weight: 600 }
svg text { font-size: 12px; fill: currentColor; opacity: .75 }
.grid { stroke: #8884 }
polyline { fill: none; stroke-linecap: round; stroke-linejoin: round }
polygon { opacity: .2 }
</style>
<h1>Springbok report</h1>
)";

// Okabe and Ito's palette, whose colours colour-blind readers can tell apart.
constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                 "#e69f00", "#56b4e9", "#999999"};

struct Experiment {
  Settings settings;  // All but the seed.
  std::string label;
  std::string colour;
  std::vector<const History*> runs;

  std::string Badge() const {
    return absl::StrFormat(R"(<span style="color:%s">&#9632;</span>&nbsp;%s)", colour, label);
  }
};

std::string Value(const Settings& settings, const std::string& name) {
  return settings.contains(name) ? settings.at(name) : "-";
}

std::vector<Experiment> GroupSeeds(std::span<const History> runs) {
  std::vector<Experiment> experiments;
  for (const History& run : runs) {
    Settings settings = run.settings;
    settings.erase("seed");
    auto same = std::ranges::find(experiments, settings, &Experiment::settings);
    if (same == experiments.end()) {
      const size_t number = experiments.size();
      const std::string label = absl::StrFormat("%c%s", static_cast<char>('A' + number % 26),
                                                number < 26 ? "" : absl::StrCat(number / 26));
      same = experiments.insert(
          same,
          {settings, label,
           number < kColours.size() ? kColours[number]
                                    : absl::StrFormat("hsl(%d 60%% 50%%)", number * 137 % 360)});
    }
    same->runs.push_back(&run);
  }
  return experiments;
}

// Cells are HTML. The first row is the heading.
std::string Table(const std::vector<std::vector<std::string>>& rows) {
  std::string html = R"(<div class="table"><table>)";
  for (const std::vector<std::string>& row : rows) {
    const char* cell = &row == rows.data() ? "<th>" : "<td>";
    absl::StrAppend(&html, "<tr>", cell, absl::StrJoin(row, cell), "\n");
  }
  return html + "</table></div>\n";
}

std::string Spread(const Experiment& experiment, const std::string& metric) {
  std::vector<double> values;
  for (const History* run : experiment.runs) {
    if (run->last.contains(metric)) values.push_back(run->last.at(metric));
  }
  if (values.empty()) return "-";
  return ShortNumber(Mean(values)) +
         (values.size() > 1 ? " &plusmn; " + ShortNumber(StandardDeviation(values)) : "");
}

std::string Comparison(const std::vector<Experiment>& experiments) {
  std::set<std::string> differing;
  for (const Experiment& one : experiments) {
    for (const Experiment& other : experiments) {
      for (const auto& [name, value] : one.settings) {
        if (Value(other.settings, name) != value) differing.insert(name);
      }
    }
  }
  std::vector<std::vector<std::string>> rows = {
      {""}, {"Level"}, {"Seeds"}, {"Return of the last 100 games"}};
  differing.erase("level_name");
  for (const std::string& name : differing)
    rows.push_back({"<code>--" + EscapeHtml(name) + "</code>"});
  for (const Experiment& one : experiments) {
    std::vector<std::string> cells = {one.Badge(), EscapeHtml(Value(one.settings, "level_name")),
                                      absl::StrCat(one.runs.size()), Spread(one, "episode_return")};
    for (const std::string& name : differing)
      cells.push_back(EscapeHtml(Value(one.settings, name)));
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(cells[i]);
  }
  return Table(rows) +
         "<p>Settings that are the same, paths and addresses are left out. &plusmn; is the "
         "standard "
         "deviation over seeds. A line is the mean of the seeds that got that far, and its band "
         "reaches from the lowest to the highest.</p>\n";
}

std::vector<std::string> RowOf(const Experiment& experiment, const History& run) {
  const auto last = [&](const std::string& name) {
    return run.last.contains(name) ? run.last.at(name) : 0;
  };
  int rows = 0;
  for (const auto& [side, count] : run.bottlenecks) rows += count;
  const auto most =
      std::ranges::max_element(run.bottlenecks, {}, [](const auto& entry) { return entry.second; });
  return {experiment.Badge(),
          EscapeHtml(run.name) + (run.running ? " <b>(running)</b>" : ""),
          EscapeHtml(Value(run.settings, "seed")),
          HumanCount(last("frames")),
          HumanDuration(last("seconds")),
          HumanCount(last("frames") / std::max(last("seconds"), 1e-9)),
          run.last.contains("episode_return") ? ShortNumber(last("episode_return")) : "-",
          rows == 0 ? "-"
                    : absl::StrFormat("%s, %d%% of the time", EscapeHtml(most->first),
                                      100 * most->second / rows)};
}

// The flags of a test that differ from the run's settings, and its --env_options, as HTML.
std::string OptionsOf(const TestSubject& test, const History& run) {
  if (test.options.empty()) return "not recorded";
  std::vector<std::string> flags;
  for (const auto& [name, value] : test.options) {
    if (Value(run.settings, name) != value || (name == "env_options" && !value.empty()))
      flags.push_back(
          absl::StrCat("<code>--", EscapeHtml(name), "=", EscapeHtml(value), "</code>"));
  }
  return flags.empty() ? "as in training" : absl::StrJoin(flags, " ");
}

std::string Changes(std::span<const History> runs) {
  std::vector<std::vector<std::string>> rows = {{"Run", "At frames", "Flag", "From", "To"}};
  for (const History& run : runs) {
    for (const Start& start : run.starts) {
      for (const auto& [name, change] : start.changed) {
        if (!run.settings.contains(name)) continue;
        rows.push_back({EscapeHtml(run.name), absl::StrCat(start.frames),
                        "<code>--" + EscapeHtml(name) + "</code>", EscapeHtml(change.from),
                        EscapeHtml(change.to)});
      }
    }
  }
  return rows.size() == 1 ? "" : "<h2>Changes on resuming</h2>\n" + Table(rows);
}

std::string Tests(std::span<const History> runs) {
  std::vector<std::vector<std::string>> rows = {
      {"Run", "Checkpoint", "Frames", "Level", "Options", "Games", "Mean return"}};
  for (const History& run : runs) {
    for (const auto& [subject, mean_return, games, partial] : run.tests) {
      rows.push_back({EscapeHtml(run.name),
                      subject.checkpoint.empty() ? "not recorded" : EscapeHtml(subject.checkpoint),
                      absl::StrCat(subject.frames),
                      EscapeHtml(subject.level_name) + (partial ? " <b>(partial)</b>" : ""),
                      OptionsOf(subject, run), absl::StrCat(games), ShortNumber(mean_return)});
    }
  }
  return rows.size() == 1 ? "" : "<h2>Tests</h2>\n" + Table(rows);
}

std::string Chart(const std::vector<Experiment>& experiments, std::string_view title,
                  std::string_view x_label, const std::function<Curve(const History&)>& curve_of) {
  std::vector<Series> series;
  for (const Experiment& one : experiments) {
    std::vector<Curve> curves(one.runs.size());
    std::ranges::transform(one.runs, curves.begin(),
                           [&](const History* run) { return curve_of(*run); });
    series.push_back({one.label, one.colour, Combine(curves)});
  }
  return DrawChart(title, x_label, series);
}

}  // namespace

std::string ReportPage(std::span<const History> runs) {
  const std::vector<Experiment> experiments = GroupSeeds(runs);
  const auto chart = [&](std::string_view title, const std::string& metric) {
    return Chart(experiments, title, "frames", [&](const History& run) {
      return run.metrics.contains(metric) ? run.metrics.at(metric) : Curve();
    });
  };
  const auto section = [](std::string_view title, const std::string& charts) {
    return absl::StrFormat("<h2>%s</h2><div class=\"charts\">\n%s</div>\n", title, charts);
  };
  std::vector<std::vector<std::string>> rows = {
      {"", "Run", "Seed", "Frames", "Time", "Frames/s", "Return", "Bottleneck"}};
  for (const Experiment& one : experiments) {
    for (const History* run : one.runs) rows.push_back(RowOf(one, *run));
  }
  return ValidUtf8(absl::StrCat(
      kHead, Comparison(experiments),
      section("Return",
              chart("Against frames", "return") +
                  Chart(experiments, "Against time", "seconds", &History::return_by_seconds)),
      section("Speed",
              chart("Frames a second", "frames_per_second") +
                  chart("Policy lag, in updates", "policy_lag") +
                  chart("Share of the learner's time spent waiting", "learner_wait_share") +
                  chart("Share of the actors' time spent waiting", "actor_wait_share") +
                  chart("Share spent synchronising learners", "learner_sync_share") +
                  chart("Actors", "actors")),
      section("Losses",
              chart("Total loss", "total_loss") + chart("Policy loss", "policy_loss") +
                  chart("Baseline loss", "baseline_loss") + chart("Entropy loss", "entropy_loss") +
                  chart("Gradient norm", "grad_norm") + chart("Learning rate", "learning_rate")),
      "<h2>Runs</h2>\n", Table(rows), Tests(runs), Changes(runs), "</html>\n"));
}

}  // namespace springbok
