// The standard way of playing Atari: action repeats, no-op starts, lives and the time limit.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/random.h"
#include "envs/atari/emulator.h"
#include "envs/atari/preprocess.h"
#include "envs/springbok_env.h"

namespace springbok::atari {

struct GameOptions {
  int num_action_repeats = 4;
  int repeat_spread = 0;  // Each step lasts up to this many frames more or fewer, at random.
  int height = 84;
  int width = 84;
  int noop_max = 30;
  bool life_loss_ends_episode = true;
  int max_episode_frames = 108000;  // Emulator frames of a whole game, no-ops included.
  uint64_t seed = 0;
};

// `out` is height x width bytes, or null if no observation is wanted.
class Game {
 public:
  Game(std::unique_ptr<Emulator> emulator, const GameOptions& options);

  // After a lost life the game goes on. Otherwise a new one begins with 1 to noop_max no-ops.
  void Reset(uint8_t* out);
  // Stops at the frame that ends the episode.
  SpringbokStep Step(int action, uint8_t* out);
  const Emulator& emulator() const { return *emulator_; }

 private:
  void BeginGame();
  SpringbokStep PlayFrame(int action);

  std::unique_ptr<Emulator> emulator_;
  GameOptions options_;
  Preprocessor preprocessor_;
  Random random_;
  std::vector<uint8_t> earlier_screen_;
  int frames_ = 0;
  int lives_ = 0;
  bool game_continues_ = false;
};

}  // namespace springbok::atari
