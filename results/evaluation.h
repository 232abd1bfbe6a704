// What --mode=test prints and writes.
#pragma once

#include <string>
#include <vector>

#include "common/suite.h"
#include "results/evals.h"

namespace springbok {

struct LevelResult {
  std::vector<double> returns;
  std::string left_out;  // Why there are none.
};

// `results` has an entry for each level, and one of them at least has returns. Prints them,
// and returns them as one line of JSON.
std::string ReportTest(const Suite& suite, const std::vector<LevelResult>& results,
                       const TestSubject& subject);
// The same JSON as a file has it.
std::string Indented(const std::string& json);

}  // namespace springbok
