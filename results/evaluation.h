// What --mode=test prints and writes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/suite.h"
#include "results/evals.h"

namespace springbok {

struct LevelResult {
  std::vector<double> returns;
  std::string left_out;                             // Why the level has no returns, if it has none.
  std::map<std::string, std::vector<double>> info;  // From the games that had each key.
};

// `results` has an entry for each level, and one of them at least has returns. Prints them,
// and returns them as one line of JSON.
std::string ReportTest(const Suite& suite, const std::vector<LevelResult>& results,
                       const TestSubject& subject);
// Indents ReportTest's JSON, for writing to a file.
std::string Indented(const std::string& json);

}  // namespace springbok
