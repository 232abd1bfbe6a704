// The text of --env_options.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/status.h"

namespace springbok {

// By name, each value as it was typed, without the spaces around it. A comma in quotes or brackets
// is part of its value.
absl::StatusOr<std::map<std::string, std::string>> ParseOwnOptions(std::string_view text);

// Such a value without its quotes, if it has any.
absl::StatusOr<std::string> Unquote(const std::string& value);

}  // namespace springbok
