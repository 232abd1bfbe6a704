#pragma once

#include <cstdint>
#include <string>

namespace springbok {

// docs/flags.md describes each field under its own name.
struct EnvironmentOptions {
  std::string level_name;
  int num_action_repeats = 1;
  int width = 84;
  int height = 84;
  bool testing = false;  // With --mode=test.

  // Atari only.
  int frame_stack = 4;
  int noop_max = 30;
  double sticky_action_probability = 0;
  bool life_loss_ends_episode = true;
  bool full_action_space = false;
  int max_episode_frames = 108000;
  std::string rom_path;

  // DeepMind Lab only.
  std::string dmlab_path;
  std::string dmlab_cache;
  std::string dataset_path;
  int dmlab_action_set = 9;
  int dmlab_episode_seeds = 0;
};

}  // namespace springbok
