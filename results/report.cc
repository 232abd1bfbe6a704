#include "results/report.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "common/text.h"
#include "results/figures.h"
#include "results/league_figures.h"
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
code { white-space: nowrap }
.table { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .3em 1.4em .3em 0; border-bottom: 1px solid #8884 }
.charts { display: grid; gap: 1.2em; grid-template-columns: repeat(auto-fill, minmax(min(380px, 100%), 1fr)) }
svg { width: 100%; height: auto }
</style>
<h1>Springbok report</h1>
)";

std::string Badge(const std::string& label, const std::string& colour) {
  return absl::StrFormat(R"(<span style="color:%s">&#9632;</span>&nbsp;%s)", colour,
                         EscapeHtml(label));
}

std::string Value(const Settings& settings, const std::string& name) {
  return settings.contains(name) ? settings.at(name) : "-";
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

std::string SettingsTable(const Comparison& comparison) {
  const std::set<std::string> differing = comparison.Differing();
  std::vector<std::vector<std::string>> rows = {
      {""}, {"Level"}, {"Seeds"}, {"Return of the last 100 games"}};
  for (const std::string& name : differing)
    rows.push_back({"<code>--" + EscapeHtml(name) + "</code>"});
  for (const Experiment& one : comparison.experiments()) {
    std::vector<std::string> cells = {Badge(one.label, one.colour), EscapeHtml(one.level()),
                                      absl::StrCat(one.runs.size()), Spread(one, "episode_return")};
    for (const std::string& name : differing) cells.push_back(EscapeHtml(one.Value(name)));
    for (size_t i = 0; i < rows.size(); ++i) rows[i].push_back(cells[i]);
  }
  return Table(rows) +
         "<p>Settings that are the same, paths and addresses are left out. &plusmn; is the "
         "standard "
         "deviation over seeds. A line is the mean of the seeds that got that far, and its band "
         "reaches from the lowest to the highest.</p>\n";
}

std::string AggregateTable(const Aggregate& aggregate) {
  std::vector<std::vector<std::string>> rows = {
      {"", "Levels", "Scores", "Interquartile mean", "95% interval"}};
  for (const MethodScore& one : aggregate.methods) {
    rows.push_back({Badge(one.method->label, one.method->colour), absl::StrCat(one.levels),
                    absl::StrCat(one.runs.size()), ShortNumber(one.interquartile_mean),
                    one.interval ? ShortNumber(one.interval->first) + " to " +
                                       ShortNumber(one.interval->second)
                                 : "needs two seeds of each level"});
  }
  static const std::map<Normalization, const char*> kUnits = {
      {Normalization::kNone, ""},
      {Normalization::kHuman, " 0 is random play, and 1 human play."},
      {Normalization::kRange,
       " On each level, 0 and 1 are the lowest and the highest that any of these runs has had."}};
  return absl::StrCat(
      Table(rows), "<p>A run's score on a level is ",
      aggregate.from_evaluations
          ? "its last evaluation."
          : "the mean of the training games in the last tenth of its frames.",
      kUnits.at(aggregate.normalization),
      " Intervals, and this figure's bands, are from a bootstrap over each level's seeds.</p>\n");
}

std::string AggregateCsv(const Aggregate& aggregate) {
  std::string csv = "label,levels,scores,interquartile_mean,low,high\n";
  for (const MethodScore& one : aggregate.methods) {
    absl::StrAppendFormat(
        &csv, "%s,%d,%d,%.9g,%s\n", CsvText(one.method->label), one.levels, one.runs.size(),
        one.interquartile_mean,
        one.interval ? absl::StrFormat("%.9g,%.9g", one.interval->first, one.interval->second)
                     : ",");
  }
  return csv;
}

std::string ScoresCsv(const Aggregate& aggregate) {
  std::string csv = "label,level,seed,run,return,normalized\n";
  for (const MethodScore& method : aggregate.methods) {
    for (const RunScore& one : method.runs) {
      absl::StrAppendFormat(&csv, "%s,%s,%s,%s,%.9g,%.9g\n", CsvText(method.method->label),
                            CsvText(one.level), CsvText(Value(one.run->settings, "seed")),
                            CsvText(one.run->name), one.score, one.normalized);
    }
  }
  return csv;
}

std::vector<std::string> RowOf(const Experiment& experiment, const History& run) {
  const auto last = [&](const std::string& name) {
    return run.last.contains(name) ? run.last.at(name) : 0;
  };
  int rows = 0;
  for (const auto& [side, count] : run.bottlenecks) rows += count;
  const auto most =
      std::ranges::max_element(run.bottlenecks, {}, [](const auto& entry) { return entry.second; });
  return {Badge(experiment.label, experiment.colour),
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

// As in evaluation_return_on_pong, and none that is taken.
std::string FileStem(const std::string& title, const Report& report) {
  std::string stem;
  for (const char c : absl::AsciiStrToLower(title.substr(0, 120))) {
    if (absl::ascii_isalnum(c) || !stem.ends_with('_')) stem += absl::ascii_isalnum(c) ? c : '_';
  }
  while (report.files.contains(stem + ".csv")) stem += '_';
  return stem;
}

void AddSection(const Section& section, const std::string& introduction, Report& report) {
  absl::StrAppend(&report.page, "<h2>", EscapeHtml(section.title), "</h2>\n", introduction,
                  "<div class=\"charts\">\n");
  for (const Figure& figure : section.figures) {
    const std::string stem = FileStem(figure.title, report);
    report.page += report.files[stem + ".svg"] = ToSvg(figure);
    report.files[stem + ".csv"] = ToCsv(figure);
  }
  report.page += "</div>\n";
}

void AddPayoffs(std::span<const History> runs, Report& report) {
  std::string charts;
  for (const History& run : runs) {
    if (run.ratings.empty()) continue;
    const std::string title =
        ValidUtf8(runs.size() > 1 ? "Payoffs of " + run.folder_name() : "Payoffs");
    const std::string stem = FileStem(title, report);
    const Payoffs payoffs = PayoffsOf(run.ratings);
    charts += report.files[stem + ".svg"] = PayoffsSvg(payoffs, title);
    report.files[stem + ".csv"] = PayoffsCsv(payoffs);
  }
  if (!charts.empty())
    absl::StrAppend(&report.page, "<h2>Payoffs</h2>\n<div class=\"charts\">\n", charts, "</div>\n");
}

}  // namespace

Report MakeReport(std::span<const History> runs) {
  const Comparison comparison(runs);
  const Aggregate aggregate = AggregateOf(comparison);
  Report report = {
      absl::StrCat(kHead, SettingsTable(comparison)),
      {{"scores.csv", ScoresCsv(aggregate)}, {"summary.csv", AggregateCsv(aggregate)}}};
  if (std::ranges::any_of(aggregate.methods,
                          [](const MethodScore& one) { return one.runs.size() > 1; })) {
    Section section = {"Across seeds and levels"};
    if (Figure figure = AggregateFigure(aggregate); !figure.empty())
      section.figures.push_back(std::move(figure));
    AddSection(section, AggregateTable(aggregate), report);
  }
  AddPayoffs(runs, report);
  for (const Section& section : SectionsOf(comparison, runs)) AddSection(section, "", report);
  std::vector<std::vector<std::string>> rows = {
      {"", "Run", "Seed", "Frames", "Time", "Frames/s", "Return", "Bottleneck"}};
  for (const Experiment& one : comparison.experiments()) {
    for (const History* run : one.runs) rows.push_back(RowOf(one, *run));
  }
  report.page = ValidUtf8(absl::StrCat(report.page, "<h2>Runs</h2>\n", Table(rows), Tests(runs),
                                       Changes(runs), "</html>\n"));
  return report;
}

}  // namespace springbok
