#pragma once

#include <string>

#include "common/files.h"
#include "envs/dmlab/abi.h"

namespace springbok::dmlab {

// Compiled maps, in a folder that any number of processes may share. A cache that cannot be read
// or written only makes DMLab compile.
class LevelCache {
 public:
  // An empty `folder` is the user's own, under ~/.cache.
  explicit LevelCache(const std::string& folder);

  // For as long as this object stays where it is.
  LevelCacheParams params();

  bool Fetch(std::string_view key, const fs::path& pk3) const;
  void Write(std::string_view key, const fs::path& pk3);

 private:
  absl::Status Store(std::string_view key, const fs::path& pk3) const;

  fs::path folder_;
  bool warned_ = false;
};

}  // namespace springbok::dmlab
