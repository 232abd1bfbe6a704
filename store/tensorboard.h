#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "common/files.h"

namespace springbok {

namespace board {
class Event;
}

// A new TensorBoard event file. Its steps are frames.
class TensorBoardWriter {
 public:
  using Scalars = std::vector<std::pair<std::string, double>>;

  // TensorBoard will hide what older files in `folder` say of frames after `frames`.
  static absl::StatusOr<TensorBoardWriter> Open(const fs::path& folder, int64_t frames,
                                                int64_t start);

  void Add(int64_t frames, const Scalars& scalars);
  absl::Status Flush();

 private:
  void AddRecord(board::Event& event);

  AppendFile file_;
  std::string unwritten_;
};

}  // namespace springbok
