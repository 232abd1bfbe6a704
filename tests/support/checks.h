#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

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

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name = testing::TempDir() + "springbok-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace springbok
