#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_join.h"

namespace springbok {

// "a", "a and b", "a, b and c".
inline std::string JoinWithAnd(const std::vector<std::string>& words) {
  if (words.size() < 2) return absl::StrJoin(words, "");
  return absl::StrJoin(words.begin(), words.end() - 1, ", ") + " and " + words.back();
}

}  // namespace springbok
