// What `springbok match` prints.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/league.h"

namespace springbok {

// All from A's side.
struct MatchResult {
  std::string a;
  std::string b;
  std::string level;
  std::map<int, MatchRecord> by_seat;
  std::vector<double> returns;
};

// Prints a match of one game or more, and returns it as one line of JSON.
std::string ReportMatch(const MatchResult& match);

}  // namespace springbok
