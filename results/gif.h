#pragma once

#include <memory>
#include <string>
#include <vector>

#include "envs/environment.h"

struct GifFileType;

namespace springbok {

// An animation that loops. A frame stores only what has changed, exactly if that has under 256
// colours.
class GifWriter {
 public:
  explicit GifWriter(int centiseconds) : centiseconds_(centiseconds) {}
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;
  ~GifWriter() { Finish(); }

  absl::Status Add(Picture picture);
  // The whole file.
  const std::string& Finish();

 private:
  bool Begin(const Picture& first);

  int centiseconds_;
  GifFileType* file_ = nullptr;
  std::string bytes_;
  Picture shown_;
};

}  // namespace springbok
