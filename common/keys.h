// The keys with which a run's learners and actors authenticate each other: two CURVE key pairs, in
// Z85.
#pragma once

#include <string>
#include <string_view>

#include "common/files.h"

namespace springbok {

struct Keys {
  std::string learner_public;
  std::string learner_secret;
  std::string actor_public;
  std::string actor_secret;
};

absl::StatusOr<Keys> NewKeys();
std::string KeyFileText(const Keys& keys);
absl::StatusOr<Keys> ReadKeyFile(const fs::path& path);
// Writes a file that only its owner can read. Refuses to replace an existing file.
absl::Status WriteKeyFile(const fs::path& path, std::string_view text);

}  // namespace springbok
