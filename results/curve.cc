#include "results/curve.h"

#include <algorithm>
#include <cmath>

#include "results/statistics.h"

namespace springbok {
namespace {

constexpr int kSamples = 150;

}  // namespace

double ValueAt(const Curve& curve, double x) {
  const auto after = std::ranges::lower_bound(curve, x, {}, &Point::x);
  if (after == curve.end()) return curve.back().y;
  if (after == curve.begin()) return after->y;
  const Point& before = after[-1];
  return std::lerp(before.y, after->y, (x - before.x) / (after->x - before.x));
}

void Thinner::Add(Point point) {
  if (last_ == each_ && curve_.size() == 2 * size_) {
    for (size_t i = 0; i < size_; ++i)
      curve_[i] = {(curve_[2 * i].x + curve_[2 * i + 1].x) / 2,
                   (curve_[2 * i].y + curve_[2 * i + 1].y) / 2};
    curve_.resize(size_);
    last_ = each_ *= 2;
  }
  if (last_ == each_) {
    curve_.emplace_back();
    last_ = 0;
  }
  const double share = 1.0 / ++last_;
  curve_.back() = {std::lerp(curve_.back().x, point.x, share),
                   std::lerp(curve_.back().y, point.y, share)};
}

std::vector<double> SamplePoints(std::span<const Curve* const> curves, double first, double last,
                                 int intervals) {
  const auto aligned = [&](const Curve* curve) {
    return std::ranges::equal(*curve, *curves[0], {}, &Point::x, &Point::x);
  };
  std::vector<double> points;
  if (std::ranges::all_of(curves, aligned) && std::ssize(*curves[0]) <= intervals) {
    for (const Point& point : *curves[0]) points.push_back(point.x);
    return points;
  }
  for (int i = 0; i <= (first < last ? intervals : 0); ++i)
    points.push_back(std::lerp(first, last, 1.0 * i / intervals));
  return points;
}

Band Combine(std::span<const Curve> curves) {
  std::vector<const Curve*> filled;
  double first = INFINITY;
  double last = -INFINITY;
  for (const Curve& curve : curves) {
    if (curve.empty()) continue;
    filled.push_back(&curve);
    first = std::min(first, curve.front().x);
    last = std::max(last, curve.back().x);
  }
  if (filled.size() < 2) return {filled.empty() ? Curve() : *filled[0]};
  Band band;
  for (const double x : SamplePoints(filled, first, last, kSamples)) {
    // Allow one sample of slack, since runs of the same length end at slightly different x.
    const double slack = (last - first) / kSamples;
    std::vector<double> values;
    for (const Curve* curve : filled) {
      if (x >= curve->front().x - slack && x <= curve->back().x + slack)
        values.push_back(ValueAt(*curve, x));
    }
    if (values.empty()) continue;
    band.mean.push_back({x, Mean(values)});
    band.low.push_back({x, std::ranges::min(values)});
    band.high.push_back({x, std::ranges::max(values)});
  }
  return band;
}

}  // namespace springbok
