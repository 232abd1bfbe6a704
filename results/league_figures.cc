#include "results/league_figures.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "results/chart.h"

namespace springbok {
namespace {

// Nothing for a fixed opponent.
std::optional<int64_t> FramesOf(const RatedSnapshot::Rival& rival) {
  int64_t frames = 0;
  if (!rival.fixed && absl::SimpleAtoi(rival.name, &frames)) return frames;
  return std::nullopt;
}

// A long path keeps its end.
std::string ShortLabel(const std::string& label) {
  constexpr size_t kLongest = 16;
  if (label.size() <= kLongest) return label;
  size_t first = label.size() - kLongest + 2;
  while (first < label.size() && (static_cast<uint8_t>(label[first]) & 0xC0) == 0x80) ++first;
  return "..." + label.substr(first);
}

}  // namespace

Curve RatingCurve(std::span<const RatedSnapshot> snapshots) {
  std::map<int64_t, double> ratings;
  for (const RatedSnapshot& snapshot : snapshots) {
    for (const RatedSnapshot::Rival& rival : snapshot.rivals) {
      if (const std::optional<int64_t> frames = FramesOf(rival)) ratings[*frames] = rival.rating;
    }
    ratings[snapshot.frames] = snapshot.rating;
  }
  Curve curve;
  for (const auto& [frames, rating] : ratings)
    curve.push_back({static_cast<double>(frames), rating});
  return curve;
}

Payoffs PayoffsOf(std::span<const RatedSnapshot> snapshots) {
  std::vector<RatedSnapshot::Rival> shown = snapshots.back().rivals;
  shown.push_back({std::to_string(snapshots.back().frames)});
  Payoffs payoffs;
  std::map<std::pair<std::string, bool>, size_t> places;
  for (const RatedSnapshot::Rival& member : shown) {
    if (!places.emplace(std::pair(member.name, member.fixed), places.size()).second) continue;
    const std::optional<int64_t> frames = FramesOf(member);
    payoffs.labels.push_back(frames ? ShortNumber(static_cast<double>(*frames)) : member.name);
  }
  for (const RatedSnapshot& snapshot : snapshots) {
    const auto row = places.find({std::to_string(snapshot.frames), false});
    for (const RatedSnapshot::Rival& rival : snapshot.rivals) {
      const auto column = places.find({rival.name, rival.fixed});
      const MatchRecord& record = rival.record;
      if (row == places.end() || column == places.end() || record.games() <= 0) continue;
      payoffs.records[{row->second, column->second}] += record;
      payoffs.records[{column->second, row->second}] += {record.losses, record.draws, record.wins};
    }
  }
  return payoffs;
}

std::string PayoffsSvg(const Payoffs& payoffs, const std::string& title) {
  constexpr int kCell = 24, kIndent = 100, kAbove = 44, kBelow = 100, kLeastWidth = 420;
  const int bottom = kAbove + kCell * static_cast<int>(payoffs.labels.size());
  std::string svg = absl::StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" role="img" fill="currentColor")"
      R"( font-family="system-ui, sans-serif" font-size="10"><title>%s</title>)"
      R"(<text y="16" font-size="14" font-weight="600">%s</text>)"
      R"(<text y="33">The row's percentage of the points, if it has played. Snapshots go by their frames.</text>)",
      std::max(kIndent + bottom - kAbove + 4, kLeastWidth), bottom + kBelow, EscapeHtml(title),
      EscapeHtml(title));
  for (int middle = kCell / 2; const std::string& label : payoffs.labels) {
    const std::string text = EscapeHtml(ShortLabel(label));
    absl::StrAppendFormat(&svg, R"(<text x="%d" y="%d" text-anchor="end">%s</text>)", kIndent - 5,
                          kAbove + middle + 4, text);
    absl::StrAppendFormat(
        &svg, R"svg(<text transform="translate(%d %d) rotate(-90)" text-anchor="end">%s</text>)svg",
        kIndent + middle + 4, bottom + 5, text);
    middle += kCell;
  }
  for (const auto& [place, record] : payoffs.records) {
    const double share = record.points() / static_cast<double>(record.games());
    const size_t x = kIndent + kCell * place.second, y = kAbove + kCell * place.first;
    absl::StrAppendFormat(&svg,
                          R"(<rect x="%d" y="%d" width="%d" height="%d" fill="%s" opacity="%.2f"/>)"
                          R"(<text x="%d" y="%d" text-anchor="middle">%.0f</text>)",
                          x, y, kCell - 1, kCell - 1, share > 0.5 ? "#2a78d6" : "#eb6834",
                          0.05 + 1.4 * std::abs(share - 0.5), x + kCell / 2, y + kCell / 2 + 3,
                          100 * share);
  }
  return svg + "</svg>\n";
}

std::string PayoffsCsv(const Payoffs& payoffs) {
  std::string csv = "player,opponent,wins,draws,losses\n";
  for (const auto& [place, record] : payoffs.records) {
    absl::StrAppendFormat(&csv, "%s,%s,%d,%d,%d\n", CsvText(payoffs.labels[place.first]),
                          CsvText(payoffs.labels[place.second]), record.wins, record.draws,
                          record.losses);
  }
  return csv;
}

}  // namespace springbok
