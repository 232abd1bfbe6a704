#pragma once

#include <span>
#include <string>

#include "results/history.h"

namespace springbok {

// One page that needs no other file and no script. Runs whose settings differ only in their seed
// are drawn as one.
std::string ReportPage(std::span<const History> runs);

}  // namespace springbok
