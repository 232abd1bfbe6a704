#pragma once

#include <string>
#include <string_view>

#include "common/status.h"

namespace springbok {

// Makes bash or zsh complete verbs, flags and choices.
absl::StatusOr<std::string> CompletionScript(std::string_view shell);

}  // namespace springbok
