#pragma once

#include <memory>
#include <string>
#include <vector>

#include "envs/environment.h"

struct GifFileType;

namespace springbok {

// A GIF animation that loops. A frame stores only the pixels that changed, without loss if they
// have fewer than 256 colours.
class GifWriter {
 public:
  explicit GifWriter(int centiseconds) : centiseconds_(centiseconds) {}
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;
  ~GifWriter() { Finish(); }

  absl::Status Add(Picture picture);
  // Ends the animation, and returns the file's bytes.
  const std::string& Finish();

 private:
  bool Begin(const Picture& first);

  int centiseconds_;
  GifFileType* file_ = nullptr;
  std::string bytes_;
  Picture shown_;
};

}  // namespace springbok
