// The options of a user's own environment.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/status.h"
#include "envs/options.h"

namespace springbok {

// By name, each value as it was typed, without the spaces around it. A comma in quotes or brackets
// is part of its value.
absl::StatusOr<std::map<std::string, std::string>> ParseOwnOptions(std::string_view text);

// Such a value without its quotes, if it has any.
absl::StatusOr<std::string> Unquote(const std::string& value);

// For a level that is a module or a library. Fails unless this process's own flags name it.
absl::Status CheckMayLoadCode(const EnvironmentOptions& options, const std::string& level);

// Whether loading this level runs code from a place that its name chooses.
bool NamesCode(std::string_view level);

}  // namespace springbok
