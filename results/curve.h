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

// Takes any number of points, and keeps between `size` and twice as many means of neighbours.
class Thinner {
 public:
  explicit Thinner(size_t size) : size_(size) {}
  void Add(Point point);
  const Curve& curve() const { return curve_; }

 private:
  size_t size_;
  Curve curve_;
  size_t each_ = 1;  // Points in one mean,
  size_t last_ = 1;  // and in the last.
};

// The mean and the range of several curves, at each x of those that reach it.
struct Band {
  Curve mean;
  Curve low;
  Curve high;
};
Band Combine(std::span<const Curve> curves);

}  // namespace springbok
