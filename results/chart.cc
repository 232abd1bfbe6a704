#include "results/chart.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr double kLeft = 56, kRight = 464, kTop = 30, kBottom = 246, kWidth = 484;
constexpr double kLegendTop = 298, kLineHeight = 16;
constexpr size_t kLineLetters = 58;
constexpr size_t kMostLegendEntries = 12;

// An axis whose ends are round numbers.
struct Axis {
  double low = INFINITY;
  double high = -INFINITY;
  double step = 1;
  bool logarithmic = false;  // Then the three above are exponents of 10.

  void Cover(double value) {
    if (logarithmic) value = std::log10(value);
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void Round() {
    if (high - low <= 1e-9 * std::abs(high)) high = low + std::max(std::abs(low) / 10, 1.0);
    const double rough = (high - low) / 6;
    const double unit = std::pow(10, std::floor(std::log10(rough)));
    step = unit * (rough > 5 * unit ? 10 : rough > 2 * unit ? 5 : rough > unit ? 2 : 1);
    if (logarithmic) step = std::ceil(step);
    low = std::floor(low / step) * step;
    high = std::ceil(high / step) * step;
  }

  double Place(double value, double from, double to) const {
    return std::lerp(from, to, ((logarithmic ? std::log10(value) : value) - low) / (high - low));
  }

  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    for (int i = 0; i <= std::lround((high - low) / step); ++i)
      ticks.push_back((std::round(low / step) + i) * step);
    for (double& tick : ticks) tick = logarithmic ? std::pow(10, tick) : tick;
    return ticks;
  }
};

std::string Grid(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : y.Ticks()) {
    absl::StrAppendFormat(
        &svg,
        R"(<path stroke="#888" stroke-opacity=".3" d="M%1$g %3$.1fH%2$g"/><text x="%1$g" y="%3$.1f" dx="-6" dy="4" text-anchor="end">%4$s</text>)",
        kLeft, kRight, y.Place(tick, kBottom, kTop), ShortNumber(tick));
  }
  for (const double tick : x.Ticks()) {
    absl::StrAppendFormat(&svg, R"(<text x="%.1f" y="%g" text-anchor="middle">%s</text>)",
                          x.Place(tick, kLeft, kRight), kBottom + 16, ShortNumber(tick));
  }
  return svg;
}

// Breaks after a comma where it can, and never within a character.
std::vector<std::string> Wrapped(const std::string& text) {
  const std::string printable = Printable(ValidUtf8(text), 1000);
  std::vector<std::string> lines;
  for (std::string_view rest = printable; !rest.empty();) {
    size_t length = std::min(rest.size(), kLineLetters);
    const size_t comma = rest.substr(0, length).rfind(", ");
    if (length < rest.size() && comma != std::string_view::npos) length = comma + 2;
    while (length < rest.size() && (rest[length] & 0xC0) == 0x80) ++length;
    lines.push_back(EscapeHtml(rest.substr(0, length)));
    rest.remove_prefix(length);
  }
  return lines;
}

// Moves `y` down past it.
std::string Legend(const std::vector<const Series*>& drawn, double& y) {
  std::string svg;
  for (const Series* one : drawn | std::views::take(kMostLegendEntries)) {
    absl::StrAppendFormat(&svg, R"(<path stroke="%s" stroke-width="3" d="M8 %gh18"/>)", one->colour,
                          y - 4);
    for (const std::string& line : Wrapped(one->label)) {
      absl::StrAppendFormat(&svg, R"(<text class="legend" x="32" y="%g">%s</text>)", y, line);
      y += kLineHeight;
    }
  }
  if (drawn.size() <= kMostLegendEntries) return svg;
  absl::StrAppendFormat(&svg, R"(<text x="32" y="%g">and %d more</text>)", y,
                        drawn.size() - kMostLegendEntries);
  y += kLineHeight;
  return svg;
}

std::string Line(const Series& series, const Axis& x, const Axis& y) {
  const auto points = [&](const auto& curve) {
    std::string text;
    for (const Point& point : curve)
      absl::StrAppendFormat(&text, "%.1f,%.1f ", x.Place(point.x, kLeft, kRight),
                            y.Place(point.y, kBottom, kTop));
    return text;
  };
  const auto& [label, colour, band] = series;
  std::string svg;
  if (!band.low.empty()) {
    absl::StrAppendFormat(&svg, R"(<polygon fill="%s" fill-opacity=".2" points="%s%s"/>)", colour,
                          points(band.low), points(std::views::reverse(band.high)));
  }
  // A single point is drawn as a line of no length, with round ends.
  const bool dot = band.mean.size() == 1;
  absl::StrAppendFormat(
      &svg,
      R"(<polyline fill="none" stroke="%s" stroke-width="%d" points="%s%s"><title>%s</title></polyline>)",
      colour, dot ? 7 : 2, points(band.mean), dot ? points(band.mean) : "",
      absl::StrJoin(Wrapped(label), ""));
  return svg;
}

}  // namespace

bool Figure::empty() const {
  return std::ranges::all_of(series, [](const Series& one) { return one.band.mean.empty(); });
}

std::string ToSvg(const Figure& figure) {
  std::vector<const Series*> drawn;
  Curve all;
  for (const Series& one : figure.series) {
    if (!one.band.mean.empty()) drawn.push_back(&one);
    for (const Curve* curve : {&one.band.mean, &one.band.low, &one.band.high})
      all.insert(all.end(), curve->begin(), curve->end());
  }
  Axis x = {0};
  Axis y = {.logarithmic = figure.logarithmic && std::ranges::min(all, {}, &Point::y).y > 0};
  for (const Point& point : all) {
    x.Cover(point.x);
    y.Cover(point.y);
  }
  x.Round();
  y.Round();
  const std::vector<std::string> title = Wrapped(figure.title);
  std::string body = absl::StrFormat(
      R"(<text x="8" y="16" font-weight="bold">%s%s</text>%s<text x="260" y="%g" text-anchor="middle">%s</text>)",
      title[0], title.size() > 1 ? "..." : "", Grid(x, y), kBottom + 32, figure.x_label);
  // The first is drawn last, on top.
  for (const Series* one : drawn | std::views::reverse) body += Line(*one, x, y);
  double bottom = kLegendTop;
  body += Legend(drawn, bottom);
  return absl::StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %1$g %2$g" width="%1$g" height="%2$g" role="img" aria-label="%3$s" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="currentColor" stroke-linecap="round" stroke-linejoin="round">%4$s</svg>)"
      "\n",
      kWidth, bottom - 8, absl::StrJoin(title, ""), body);
}

std::string ToCsv(const Figure& figure) {
  std::string csv = "label," + figure.x_label + ",value,low,high\n";
  for (const auto& [label, colour, band] : figure.series) {
    for (size_t i = 0; i < band.mean.size(); ++i) {
      absl::StrAppendFormat(
          &csv, "%s,%.15g,%.9g,%s\n", CsvText(label), band.mean[i].x, band.mean[i].y,
          band.low.empty() ? "," : absl::StrFormat("%.9g,%.9g", band.low[i].y, band.high[i].y));
    }
  }
  return csv;
}

std::string CsvText(std::string_view text) {
  const bool formula = !text.empty() && absl::StrContains("=+-@\t\r", text[0]);
  return absl::StrCat("\"", formula ? "'" : "",
                      absl::StrReplaceAll(ValidUtf8(text), {{"\"", "\"\""}}), "\"");
}

std::string EscapeHtml(std::string_view text) {
  return absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string ShortNumber(double value) {
  for (const auto& [least, unit, mark] :
       {std::tuple(1e9, 1e9, "B"), {1e6, 1e6, "M"}, {1e4, 1e3, "k"}}) {
    if (std::abs(value) >= least) return absl::StrFormat("%.4g%s", value / unit, mark);
  }
  return absl::StrFormat("%.4g", value + 0.0);
}

}  // namespace springbok
