#pragma once

#include <map>
#include <span>
#include <string>

#include "results/history.h"

namespace springbok {

struct Report {
  std::string page;                          // HTML, without scripts or other files.
  std::map<std::string, std::string> files;  // By name: each figure as SVG and CSV, and the scores.
};

// Runs whose settings differ only in the seed are drawn as one line with a band.
Report MakeReport(std::span<const History> runs);

}  // namespace springbok
