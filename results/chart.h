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

struct Figure {
  std::string title;
  std::string x_label;
  std::vector<Series> series;
  bool logarithmic = false;  // In y, if every value is above 0.

  bool empty() const;
};

// With its legend and its styles, so that it can stand in a page or in a file of its own. The
// figure must not be empty.
std::string ToSvg(const Figure& figure);
// A row for each point: label, x, value, low, high.
std::string ToCsv(const Figure& figure);

// A spreadsheet shows the cell as text, whatever it begins with.
std::string CsvText(std::string_view text);
std::string EscapeHtml(std::string_view text);
// As in 0.25, 1500 or 2.5M.
std::string ShortNumber(double value);

}  // namespace springbok
