// Which figures a report has.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "results/aggregate.h"
#include "results/chart.h"

namespace springbok {

struct Section {
  std::string title;
  std::vector<Figure> figures;  // None is empty.
};

Figure AggregateFigure(const Aggregate& aggregate);

// All but that one. Sections with nothing to draw are left out.
std::vector<Section> SectionsOf(const Comparison& comparison, std::span<const History> runs);

}  // namespace springbok
