#include "envs/atari/game.h"

#include <utility>

namespace springbok::atari {

Game::Game(std::unique_ptr<Emulator> emulator, const GameOptions& options)
    : emulator_(std::move(emulator)),
      options_(options),
      preprocessor_(emulator_->format(), options.height, options.width),
      random_(options.seed) {}

void Game::BeginGame() {
  emulator_->NewGame();
  frames_ = 0;
  const int noops = options_.noop_max > 0 ? 1 + random_.Below(options_.noop_max) : 0;
  for (int i = 0; i < noops && frames_ + 1 < options_.max_episode_frames; ++i) {
    emulator_->Act(Emulator::kNoOp);
    ++frames_;
    if (emulator_->game_over()) {
      emulator_->NewGame();
      frames_ = 0;
    }
  }
  lives_ = emulator_->lives();
}

void Game::Reset(uint8_t* out) {
  if (!std::exchange(game_continues_, false)) BeginGame();
  const uint8_t* screen = emulator_->screen().data();
  if (out != nullptr) preprocessor_.Run(screen, screen, out);
}

SpringbokStep Game::PlayFrame(int action) {
  const auto reward = static_cast<float>(emulator_->Act(action));
  const bool out_of_time = ++frames_ >= options_.max_episode_frames;
  const int lives_before = std::exchange(lives_, emulator_->lives());
  if (emulator_->game_over()) return {reward, SPRINGBOK_TERMINATED, false};
  if (options_.life_loss_ends_episode && lives_ < lives_before) {
    return {reward, SPRINGBOK_TERMINATED, !out_of_time};
  }
  return {reward, out_of_time ? SPRINGBOK_TRUNCATED : SPRINGBOK_RUNNING, false};
}

SpringbokStep Game::Step(int action, uint8_t* out) {
  SpringbokStep step = {};
  const uint8_t* earlier = nullptr;
  const int spread = options_.repeat_spread;
  const int repeats =
      options_.num_action_repeats + (spread > 0 ? random_.Below(2 * spread + 1) - spread : 0);
  for (int i = 0; i < repeats && step.outcome == SPRINGBOK_RUNNING; ++i) {
    // Sprites flicker, so the step's last frame is pooled with the one before it.
    const bool last = i + 1 == repeats || frames_ + 1 == options_.max_episode_frames;
    if (last && i > 0 && out != nullptr) {
      earlier_screen_.assign(emulator_->screen().begin(), emulator_->screen().end());
      earlier = earlier_screen_.data();
    }
    const float reward = step.reward;
    step = PlayFrame(action);
    step.reward += reward;
  }
  game_continues_ = step.game_continues != 0;
  const uint8_t* latest = emulator_->screen().data();
  if (out != nullptr) preprocessor_.Run(earlier != nullptr ? earlier : latest, latest, out);
  return step;
}

}  // namespace springbok::atari
