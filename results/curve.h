#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace springbok {

struct Point {
  double x = 0;
  double y = 0;
};

// In the order of x.
using Curve = std::vector<Point>;

// Interpolates a curve that is not empty. Beyond its ends, it is level.
double ValueAt(const Curve& curve, double x);

// Where to compare curves: at their own points if they all have the same few, and otherwise evenly
// from `first` to `last`.
std::vector<double> SamplePoints(std::span<const Curve* const> curves, double first, double last,
                                 int intervals);

// Thins out any number of points by averaging neighbours. Keeps up to twice `size` of these means.
class Thinner {
 public:
  explicit Thinner(size_t size) : size_(size) {}
  void Add(Point point);
  const Curve& curve() const { return curve_; }

 private:
  size_t size_;
  Curve curve_;
  size_t each_ = 1;  // How many points make one full mean.
  size_t last_ = 1;  // How many points the last mean has so far.
};

// The mean and the range of several curves. At each x, only the curves that cover that x count.
struct Band {
  Curve mean;
  Curve low;
  Curve high;
};
Band Combine(std::span<const Curve> curves);

}  // namespace springbok
