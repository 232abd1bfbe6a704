// The names of DeepMind Lab's levels. None of this needs it installed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/suite.h"

namespace springbok::dmlab {

// The levels for training.
const std::vector<SuiteLevel>& Dmlab30();
// The level that DMLab-30 tests with in place of this one; for most, the same.
std::string HeldOut(std::string_view name);

// Those that need no "dmlab:" before them.
std::vector<std::string> KnownNames();
// What DMLab calls a level, as in "contributed/dmlab30/rooms_watermaze". Nothing if `name` cannot
// be one of its levels.
std::optional<std::string> ScriptOf(std::string_view name);
// Without DMLab-30's folder.
std::string_view ShortName(std::string_view script);
bool NeedsDataset(std::string_view script);

}  // namespace springbok::dmlab
