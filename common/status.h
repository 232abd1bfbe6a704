// Errors are absl::Status. kInvalidArgument means that the user can mend a flag or an input, and
// becomes exit status 2; every other code becomes 1. A message is one sentence for that user.
#pragma once

#include <exception>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define SB_RETURN_IF_ERROR(expression)                                            \
  do {                                                                            \
    if (absl::Status sb_status = (expression); !sb_status.ok()) return sb_status; \
  } while (false)

#define SB_PASTE_EXPANDED(a, b) a##b
#define SB_PASTE(a, b) SB_PASTE_EXPANDED(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SB_ASSIGN_OR_RETURN(target, ...)                                                  \
  auto SB_PASTE(sb_result, __LINE__) = (__VA_ARGS__);                                     \
  if (!SB_PASTE(sb_result, __LINE__).ok()) return SB_PASTE(sb_result, __LINE__).status(); \
  target = *std::move(SB_PASTE(sb_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace springbok {

template <typename... Parts>
absl::Status BadInput(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

template <typename... Parts>
absl::Status Failure(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

// Libraries report some failures, such as a lack of memory, by throwing. LibTorch's text goes on
// with a stack trace.
inline absl::Status FailureOf(const std::exception& error) {
  const std::string_view what = error.what();
  return Failure(what.substr(0, what.find('\n')));
}

}  // namespace springbok
