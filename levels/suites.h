// From --level_name to the levels of a run.
#pragma once

#include <string>
#include <vector>

#include "common/status.h"
#include "common/suite.h"
#include "levels/registry.h"

namespace springbok {

// One level, several with commas between them, or the name of a suite. They are of one family, and
// agree on sticky actions. For `testing`, DMLab-30 has its held-out levels.
absl::StatusOr<Suite> FindSuite(const std::string& names, bool testing = false);

absl::StatusOr<std::vector<Level>> FindLevels(const std::string& names);

// Whether two such names mean the same, as "pong" and "PongNoFrameskip-v4" do.
bool IsSameLevel(const std::string& a, const std::string& b);

}  // namespace springbok
