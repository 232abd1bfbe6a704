#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "common/files.h"

namespace springbok {

// These throw, which fails the test with the status's message.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

inline std::string ErrorOf(const absl::Status& status) { return status.ToString(); }
template <typename T>
std::string ErrorOf(const absl::StatusOr<T>& result) {
  return result.status().ToString();
}

// Matches ErrorOf a status that becomes exit status 2 and mentions `text`.
inline auto IsBadInput(const std::string& text) {
  return testing::AllOf(testing::StartsWith("INVALID_ARGUMENT"), testing::HasSubstr(text));
}

inline ScratchFolder TemporaryFolder() { return Must(ScratchFolder::Make(testing::TempDir())); }

}  // namespace springbok
