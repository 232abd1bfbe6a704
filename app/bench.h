#pragma once

#include "app/arguments.h"

namespace springbok {

// `springbok bench`: what each stage costs, what the machine could do at best, and what a real run
// with these flags does.
absl::Status RunBench(const Settings& given);

}  // namespace springbok
