#include <ale_interface.hpp>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "envs/atari/emulator.h"

// Most of the time to load a game goes into the tables for "color_averaging", which is off.
// A shared ALE finds this definition before its own. One that does not is only slower.
__attribute__((visibility("default"), weak)) void ale::PhosphorBlend::makeAveragePalette() {}

namespace springbok::atari {
namespace {

// ALE exits the process over a ROM that it cannot load, and takes a wrong one that has a known
// file name. So the checksum is tested first.
void CheckRom(const AleOptions& options) {
  const std::string advice =
      "; point --rom_path at a folder of ROMs, or get them with: "
      "python3 -m pip install --no-deps --target ~/.cache/springbok/ale ale-py";
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(options.rom, error);
  if (error || !std::ifstream(options.rom)) {
    throw std::invalid_argument("cannot read the ROM " + options.rom + advice);
  }
  constexpr uintmax_t kLargestCartridge = 1 << 20;
  const std::optional<std::string> game =
      size <= kLargestCartridge ? ale::ALEInterface::isSupportedROM(options.rom) : std::nullopt;
  if (game != options.game) {
    throw std::invalid_argument(options.rom + " is " + (game ? "the ROM of " + *game + ", " : "") +
                                "not the ROM of " + options.game + advice);
  }
}

// A few games, such as Skiing, have fewer legal ones, and take the others for no action.
ale::ActionVect AllActions() {
  ale::ActionVect actions;
  for (int i = 0; i <= ale::PLAYER_A_DOWNLEFTFIRE; ++i)
    actions.push_back(static_cast<ale::Action>(i));
  return actions;
}

class AleEmulator final : public Emulator {
 public:
  explicit AleEmulator(const AleOptions& options) {
    // ALE reads its settings when it loads the ROM. Repeats and the time limit are ours to do.
    ale_.setInt("random_seed", static_cast<int>(options.seed >> 33));
    ale_.setFloat("repeat_action_probability", options.sticky_action_probability);
    ale_.setInt("frame_skip", 1);
    ale_.setInt("max_num_frames_per_episode", 0);
    ale_.setBool("color_averaging", false);
    ale_.setBool("truncate_on_loss_of_life", false);
    ale_.loadROM(options.rom);
    actions_ = options.full_action_space ? AllActions() : ale_.getMinimalActionSet();
  }

  ScreenFormat format() const override {
    const ale::ALEScreen& screen = ale_.getScreen();
    ScreenFormat format = {static_cast<int>(screen.height()), static_cast<int>(screen.width())};
    // ALE looks one entry ahead, so it cannot be asked for the last.
    std::array<uint8_t, 255> indices;
    std::iota(indices.begin(), indices.end(), 0);
    ale_.theOSystem->colourPalette().applyPaletteGrayscale(format.grey.data(), indices.data(),
                                                           indices.size());
    return format;
  }
  int actions() const override { return static_cast<int>(actions_.size()); }
  void NewGame() override { ale_.reset_game(); }
  int Act(int action) override {
    return ale_.act(action == kNoOp ? ale::PLAYER_A_NOOP : actions_.at(action));
  }
  bool game_over() const override { return ale_.game_over(false); }
  int lives() const override { return ale_.lives(); }
  std::span<const uint8_t> screen() const override {
    const ale::ALEScreen& screen = ale_.getScreen();
    return {screen.getArray(), screen.height() * screen.width()};
  }
  std::vector<uint8_t> colours() const override {
    std::vector<uint8_t> rgb(3 * screen().size());
    ale_.getScreenRGB(rgb);
    return rgb;
  }

 private:
  mutable ale::ALEInterface ale_;  // lives() is not const there.
  ale::ActionVect actions_;
};

}  // namespace

std::unique_ptr<Emulator> MakeAleEmulator(const AleOptions& options) {
  // ALE fills the tables that its instances share only once, so only this needs care.
  static std::once_flag quiet;
  std::call_once(quiet, ale::Logger::setMode, ale::Logger::Error);
  CheckRom(options);
  return std::make_unique<AleEmulator>(options);
}

}  // namespace springbok::atari
