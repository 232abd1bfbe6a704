#pragma once

#include <map>
#include <string>

namespace springbok {

// The finite numbers that a game reported as it ended, by their keys in --log_info.
using Info = std::map<std::string, double>;

// Is logged without being asked for.
inline constexpr const char* kSuccessKey = "is_success";

}  // namespace springbok
