#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace springbok {

enum class Sc2Race { kTerran, kZerg, kProtoss, kRandom };
enum class Sc2Reward { kAuto, kScore, kOutcome };

// docs/flags.md describes each field of these two, the first under sc2_ and its name.
struct Sc2Options {
  std::string path;
  std::string ports;
  std::string host = "127.0.0.1";
  double timeout_seconds = 120;
  int players = 0;  // 0: as the map shows.
  Sc2Reward reward = Sc2Reward::kAuto;
  Sc2Race race = Sc2Race::kTerran;
  Sc2Race bot_race = Sc2Race::kRandom;
  int difficulty = 1;  // As the game numbers them.
  int max_episode_loops = 0;
  int relaunch_episodes = 0;
  std::string replay_dir;
  int replay_every = 1;
  bool two_agents = false;  // From --opponents.
};

struct EnvironmentOptions {
  std::string level_name;
  int num_action_repeats = 1;
  int width = 84;
  int height = 84;
  bool testing = false;  // With --mode=test.
  int64_t max_episode_steps = 0;
  bool several_levels = false;  // Then a column's game may be replaced by another level's.

  // Atari only.
  int frame_stack = 4;
  int noop_max = 30;
  double sticky_action_probability = 0;
  bool frame_skip_from_id = true;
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

  Sc2Options sc2;

  // Gymnasium and plug-ins only.
  std::string python;
  std::string pickle;
  std::vector<std::string> info_keys;      // From --log_info.
  std::map<std::string, std::string> own;  // From --env_options.
  std::string image_layout = "auto";
  std::string text_tokens = "bytes";
  std::string action_mask = "auto";
  bool open_action_bounds = true;
  std::string vector_env = "auto";
  bool step_in_halves = true;
  int games_per_actor = 1;
  double timeout_seconds = 0;  // Of one call; 0 is none.
  bool wants_pictures = false;
  bool named_here = true;  // The level is from this process's flags, and so may be code.
};

}  // namespace springbok
