#include "envs/registry.h"

#include <cstdlib>
#include <map>
#include <vector>

#include "absl/strings/str_format.h"
#include "common/files.h"
#include "common/text.h"
#include "envs/atari/names.h"
#include "envs/plugin.h"
#include "envs/toy.h"

namespace springbok {
namespace {

using ToyFactory = decltype(&MakeCatch);

const std::map<std::string, ToyFactory>& Toys() {
  static const std::map<std::string, ToyFactory> kToys = {{"cartpole", MakeCartPole},
                                                          {"catch", MakeCatch}};
  return kToys;
}

absl::StatusOr<std::unique_ptr<Environment>> MakeAtari(const std::string& game,
                                                       const EnvironmentOptions& options,
                                                       uint64_t seed) {
  const fs::path prefix = ExecutablePath().parent_path().parent_path();
  fs::path roms = options.rom_path;
  if (roms.empty()) {
    const char* shared = std::getenv("ALE_ROMS_DIR");
    roms = shared != nullptr && *shared != '\0' ? fs::path(shared) : prefix / "share" / "roms";
  }
  std::error_code ignored;
  const fs::path rom = fs::is_regular_file(roms, ignored) ? roms : roms / (game + ".bin");
  return MakePluginEnvironment(
      prefix / "lib" / "libspringbok_atari.so",
      {{"game", game},
       {"rom", rom.string()},
       {"num_action_repeats", absl::StrCat(options.num_action_repeats)},
       {"width", absl::StrCat(options.width)},
       {"height", absl::StrCat(options.height)},
       {"frame_stack", absl::StrCat(options.frame_stack)},
       {"noop_max", absl::StrCat(options.noop_max)},
       {"sticky_action_probability", absl::StrFormat("%.9f", options.sticky_action_probability)},
       {"life_loss_ends_episode", options.life_loss_ends_episode ? "1" : "0"},
       {"full_action_space", options.full_action_space ? "1" : "0"},
       {"max_episode_frames", absl::StrCat(options.max_episode_frames)}},
      seed);
}

}  // namespace

absl::StatusOr<Level> FindLevel(const std::string& name) {
  if (Toys().contains(name)) return Level{Family::kToy, name};
  std::vector<std::string> known;
  for (const auto& [toy, make] : Toys()) known.push_back(toy);
  for (const atari::Name& atari : atari::Names()) {
    if (atari.id == name) return Level{Family::kAtari, atari.game, atari.sticky_actions};
    known.push_back(atari.id);
  }
  // "CartPole-v1" is too far from "cartpole" until its version is dropped.
  std::string nearest = Nearest(name, known);
  if (nearest.empty()) nearest = Nearest(name.substr(0, name.rfind("-v")), known);
  return BadInput("--level_name=", Printable(name), " is not a known level; ",
                  nearest.empty()
                      ? "use catch, cartpole or an Atari game such as pong or ALE/Breakout-v5"
                      : "did you mean " + nearest + "?");
}

bool IsSameLevel(const std::string& a, const std::string& b) {
  const absl::StatusOr<Level> level = FindLevel(a);
  return level.ok() && level == FindLevel(b);
}

absl::StatusOr<std::unique_ptr<Environment>> MakeEnvironment(const EnvironmentOptions& options,
                                                             uint64_t seed) {
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(options.level_name));
  if (level.family == Family::kAtari) return MakeAtari(level.game, options, seed);
  return Toys().at(level.game)(options, seed);
}

}  // namespace springbok
