#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "envs/atari/emulator.h"

namespace springbok::atari {

// Two screens to one observation: grey, the brighter of the two, then shrunk by averaging areas.
class Preprocessor {
 public:
  // The result may be no larger than the screen.
  Preprocessor(const ScreenFormat& screen, int height, int width);

  void Run(const uint8_t* earlier, const uint8_t* latest, uint8_t* out) const;

  // One input's share of an output.
  struct Tap {
    int source;
    float weight;
  };

  // The resize, laid out for the vector length in use.
  struct Tables {
    ScreenFormat screen;
    int height = 0;
    int width = 0;
    std::array<uint8_t, 128> even_grey = {};
    std::vector<std::vector<Tap>> row_taps;
    // A vector of outputs is a sum of terms. Each term loads a vector of inputs from its window,
    // shuffles it by its lanes and multiplies it by its weights.
    std::vector<int> term_counts;
    std::vector<int> windows;
    std::vector<int32_t> lanes;
    std::vector<float> weights;
  };

 private:
  Tables tables_;
};

}  // namespace springbok::atari
