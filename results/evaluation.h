// What --mode=test prints and writes.
#pragma once

#include <string>
#include <vector>

#include "common/files.h"
#include "common/suite.h"

namespace springbok {

struct LevelResult {
  std::vector<double> returns;
  std::string left_out;  // Why there are none.
};

// `results` has an entry for each level, and one of them at least has returns.
absl::Status ReportTest(const Suite& suite, const std::vector<LevelResult>& results, int64_t frames,
                        const fs::path& logdir);

}  // namespace springbok
