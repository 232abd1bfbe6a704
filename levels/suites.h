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

// Adds to the bad input of one of several levels its name, and how to go on without it.
absl::Status CannotLoad(const std::string& level, const absl::Status& cause);

// Whether two such names mean the same, as "pong" and "PongNoFrameskip-v4" do.
bool IsSameLevel(const std::string& a, const std::string& b);

}  // namespace springbok
