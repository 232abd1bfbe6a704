// What a report draws of a league, from the rows of ratings.jsonl.
#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "results/curve.h"
#include "store/league_files.h"

namespace springbok {

// Each snapshot's latest rating, against its frames.
Curve RatingCurve(std::span<const RatedSnapshot> snapshots);

// Among the last snapshot and those that it played.
struct Payoffs {
  std::vector<std::string> labels;
  std::map<std::pair<size_t, size_t>, MatchRecord> records;  // By row and column, for the row.
};
// There must be a snapshot.
Payoffs PayoffsOf(std::span<const RatedSnapshot> snapshots);

// As the functions of chart.h.
std::string PayoffsSvg(const Payoffs& payoffs, const std::string& title);
std::string PayoffsCsv(const Payoffs& payoffs);

}  // namespace springbok
