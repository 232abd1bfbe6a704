#pragma once

#include <string>

#include "store/checkpoint.h"

namespace springbok {

// The file that springbok.load_policy reads: the plan, the weights, and a few steps of made-up
// observations with our own outputs for them. docs/formats.md has the format.
absl::StatusOr<std::string> ExportPolicy(const Plan& plan, const Checkpoint& checkpoint);

}  // namespace springbok
