#pragma once

#include <span>
#include <string>
#include <string_view>

#include "results/curve.h"

namespace springbok {

struct Series {
  std::string label;
  std::string colour;
  Band band;
};

// An inline SVG.
std::string DrawChart(std::string_view title, std::string_view x_label,
                      std::span<const Series> series);

std::string EscapeHtml(std::string_view text);
// As in 0.25, 1500 or 2.5M.
std::string ShortNumber(double value);

}  // namespace springbok
