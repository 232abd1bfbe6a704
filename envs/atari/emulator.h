#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace springbok::atari {

struct ScreenFormat {
  int height = 0;
  int width = 0;
  std::array<uint8_t, 256> grey = {};  // The brightness of each palette index.
};

// An Atari console, one frame at a time.
class Emulator {
 public:
  // Leaves the controller alone. Not every minimal action set has such an action.
  static constexpr int kNoOp = -1;

  virtual ~Emulator() = default;

  virtual ScreenFormat format() const = 0;
  virtual int actions() const = 0;
  virtual void NewGame() = 0;
  // Emulates one frame and returns its reward.
  virtual int Act(int action) = 0;
  virtual bool game_over() const = 0;
  virtual int lives() const = 0;
  // Palette indices, valid until the next frame.
  virtual std::span<const uint8_t> screen() const = 0;
  // The same in RGB.
  virtual std::vector<uint8_t> colours() const { return {}; }
};

struct AleOptions {
  std::string game;
  std::string rom;  // The file.
  float sticky_action_probability = 0;
  bool full_action_space = false;
  uint64_t seed = 0;
};

// Throws std::invalid_argument if the ROM is missing or is not that game's.
std::unique_ptr<Emulator> MakeAleEmulator(const AleOptions& options);

}  // namespace springbok::atari
