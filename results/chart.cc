#include "results/chart.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace springbok {
namespace {

constexpr double kLeft = 56, kRight = 464, kTop = 10, kBottom = 226;

// An axis whose ends are round numbers.
struct Axis {
  double low = INFINITY;
  double high = -INFINITY;
  double step = 1;

  void Cover(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void Round() {
    if (high - low <= 1e-9 * std::abs(high)) high = low + std::max(std::abs(low) / 10, 1.0);
    const double rough = (high - low) / 6;
    const double unit = std::pow(10, std::floor(std::log10(rough)));
    step = unit * (rough > 5 * unit ? 10 : rough > 2 * unit ? 5 : rough > unit ? 2 : 1);
    low = std::floor(low / step) * step;
    high = std::ceil(high / step) * step;
  }

  double Place(double value, double from, double to) const {
    return std::lerp(from, to, (value - low) / (high - low));
  }

  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    for (int i = 0; i <= std::lround((high - low) / step); ++i)
      ticks.push_back((std::round(low / step) + i) * step);
    return ticks;
  }
};

std::string Grid(const Axis& x, const Axis& y) {
  std::string svg;
  for (const double tick : y.Ticks()) {
    absl::StrAppendFormat(
        &svg,
        R"(<path class="grid" d="M%1$g %3$.1fH%2$g"/><text x="%1$g" y="%3$.1f" dx="-6" dy="4" text-anchor="end">%4$s</text>)",
        kLeft, kRight, y.Place(tick, kBottom, kTop), ShortNumber(tick));
  }
  for (const double tick : x.Ticks()) {
    absl::StrAppendFormat(&svg, R"(<text x="%.1f" y="%g" text-anchor="middle">%s</text>)",
                          x.Place(tick, kLeft, kRight), kBottom + 16, ShortNumber(tick));
  }
  return svg;
}

}  // namespace

std::string DrawChart(std::string_view title, std::string_view x_label,
                      std::span<const Series> series) {
  Axis x = {0};
  Axis y;
  for (const Series& one : series) {
    for (const Curve* curve : {&one.band.mean, &one.band.low, &one.band.high}) {
      for (const Point& point : *curve) {
        x.Cover(point.x);
        y.Cover(point.y);
      }
    }
  }
  std::string html = absl::StrFormat("<figure><figcaption>%s</figcaption>", EscapeHtml(title));
  if (!std::isfinite(y.high - y.low)) return html + "<p>Nothing yet.</p></figure>\n";
  x.Round();
  y.Round();
  const auto points = [&](const auto& curve) {
    std::string text;
    for (const Point& point : curve)
      absl::StrAppendFormat(&text, "%.1f,%.1f ", x.Place(point.x, kLeft, kRight),
                            y.Place(point.y, kBottom, kTop));
    return text;
  };
  absl::StrAppendFormat(
      &html,
      R"(<svg viewBox="0 0 484 264" role="img" aria-label="%s">%s<text x="260" y="260" text-anchor="middle">%s</text>)",
      EscapeHtml(title), Grid(x, y), EscapeHtml(x_label));
  for (const auto& [label, colour, band] : series) {
    if (!band.low.empty()) {
      absl::StrAppendFormat(&html, R"(<polygon fill="%s" points="%s%s"/>)", colour,
                            points(band.low), points(std::views::reverse(band.high)));
    }
    // A single point is drawn as a line of no length, with round ends.
    const bool dot = band.mean.size() == 1;
    absl::StrAppendFormat(
        &html,
        R"(<polyline stroke="%s" stroke-width="%d" points="%s%s"><title>%s</title></polyline>)",
        colour, dot ? 7 : 2, points(band.mean), dot ? points(band.mean) : "", EscapeHtml(label));
  }
  return html + "</svg></figure>\n";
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
