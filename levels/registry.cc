#include "levels/registry.h"

#include <cstdlib>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "common/files.h"
#include "common/machine.h"
#include "common/signals.h"
#include "common/text.h"
#include "envs/atari/names.h"
#include "envs/atari/roms.h"
#include "envs/connect_four.h"
#include "envs/dmlab/game.h"
#include "envs/dmlab/install.h"
#include "envs/dmlab/levels.h"
#include "envs/dmlab/rehearsal.h"
#include "envs/gym/vector.h"
#include "envs/own_options.h"
#include "envs/plugin.h"
#include "envs/plugin_batch.h"
#include "envs/plugin_seats.h"
#include "envs/timeouts.h"
#include "envs/toy.h"
#include "envs/wrappers.h"
#include "sc2/duel.h"
#include "sc2/game.h"
#include "sc2/scenarios.h"
#include "sc2/smac.h"
#include "sc2/smac_maps.h"

namespace springbok {
namespace {

constexpr const char* kConnectFour = "connect_four";

using ToyFactory = decltype(&MakeCatch);

const std::map<std::string, ToyFactory>& Toys() {
  static const std::map<std::string, ToyFactory> kToys = {
      {"cartpole", MakeCartPole},        {"catch", MakeCatch}, {"lookup", MakeLookup},
      {"lookup_x1000", MakeLargeLookup}, {"reach", MakeReach}, {"tmaze", MakeTMaze}};
  return kToys;
}

absl::StatusOr<std::unique_ptr<Environment>> MakeAtari(const Level& level,
                                                       const EnvironmentOptions& options,
                                                       uint64_t seed) {
  const fs::path module = InstallPrefix() / "lib" / "libspringbok_atari.so";
  if (std::error_code ignored; !fs::exists(module, ignored)) {
    return BadInput("--level_name=", options.level_name,
                    " needs the Atari module, which this installation lacks; one that you build "
                    "yourself has it");
  }
  return MakePluginEnvironment(
      {module,
       {{"game", level.game},
        {"rom", atari::FindRom(level.game, options.rom_path).string()},
        {"num_action_repeats", absl::StrCat(options.num_action_repeats)},
        {"repeat_spread", absl::StrCat(options.frame_skip_from_id ? level.skip_spread : 0)},
        {"width", absl::StrCat(options.width)},
        {"height", absl::StrCat(options.height)},
        {"frame_stack", absl::StrCat(options.frame_stack)},
        {"noop_max", absl::StrCat(options.noop_max)},
        {"sticky_action_probability", absl::StrFormat("%.9f", options.sticky_action_probability)},
        {"life_loss_ends_episode", options.life_loss_ends_episode ? "1" : "0"},
        {"full_action_space", options.full_action_space ? "1" : "0"},
        {"max_episode_frames", absl::StrCat(options.max_episode_frames)}}},
      seed);
}

// Returns the folder of its files.
absl::StatusOr<fs::path> RehearseDmlab(const std::string& script,
                                       const EnvironmentOptions& options) {
  if (options.width % 4 != 0 || options.height % 4 != 0) {
    return BadInput("DeepMind Lab needs a --width and a --height that are multiples of 4");
  }
  SB_ASSIGN_OR_RETURN(fs::path runfiles, dmlab::FindInstall(options.dmlab_path));
  const absl::Status loads = dmlab::Rehearse(runfiles, script, options);
  if (absl::IsInvalidArgument(loads)) {
    return BadInput("DeepMind Lab cannot load --level_name=", options.level_name, ": ",
                    loads.message());
  }
  SB_RETURN_IF_ERROR(loads);
  return runfiles;
}

absl::StatusOr<Plugin> PluginOf(const EnvironmentOptions& options) {
  SB_RETURN_IF_ERROR(CheckMayLoadCode(options, options.level_name));
  std::map<std::string, std::string> all;
  for (const auto& [name, value] : options.own) {
    SB_ASSIGN_OR_RETURN(all[name], Unquote(value));
  }
  all.insert({{"num_action_repeats", absl::StrCat(options.num_action_repeats)},
              {"width", absl::StrCat(options.width)},
              {"height", absl::StrCat(options.height)}});
  const fs::path library =
      fs::path(".") / options.level_name.substr(options.level_name.find(':') + 1);
  return Plugin{library, all};
}

absl::StatusOr<std::unique_ptr<SeatedGame>> MakeSeatedGame(const Level& level,
                                                           const EnvironmentOptions& options,
                                                           const GameSetup& game) {
  if (level.is_smac()) return sc2::MakeSmac(level.game, options, game);
  if (level.family == Family::kSc2) return sc2::MakeDuel(level.game, options, game);
  if (options.num_action_repeats == 1) return MakeConnectFour();
  return BadInput(kConnectFour, " has turns, so it takes no --num_action_repeats");
}

absl::StatusOr<std::unique_ptr<VectorEnvironment>> MakeVectorOfFamily(
    const Level& level, const EnvironmentOptions& options, const Heartbeat& heartbeat) {
  const Family family = level.family;
  if (family == Family::kGym) return gym::MakeVector(options, heartbeat);
  if (level.has_seats || (family == Family::kSc2 && options.sc2.two_agents)) {
    return MakeSeatedVector(
        [=](const GameSetup& game) { return MakeSeatedGame(level, options, game); }, heartbeat);
  }
  if (family == Family::kPlugin && !options.several_levels) {
    SB_ASSIGN_OR_RETURN(const Plugin plugin, PluginOf(options));
    // Loading runs the library's constructors, which may hang.
    SB_ASSIGN_OR_RETURN(const PluginLibrary library,
                        Watchdog(options.timeout_seconds).Guard(Watchdog::Call::kMake, [&] {
                          return LoadPlugin(plugin.library);
                        }));
    if (library.seated != nullptr)
      return MakeSeatedPlugin(*library.seated, plugin, options.timeout_seconds, heartbeat);
    if (library.batched != nullptr)
      return MakeBatchedPlugin(*library.batched, plugin, options.timeout_seconds, heartbeat);
  }
  GameFactory make = [options](const GameSetup& game) {
    EnvironmentOptions of_level = options;
    of_level.level_name = game.level;
    return MakeEnvironment(of_level, game.seed, game.number);
  };
  if (family == Family::kSc2) return sc2::MakeVector(std::move(make), heartbeat);
  if (family == Family::kPlugin) make = WithWatchdog(make, options.timeout_seconds);
  return std::make_unique<VectorAdapter>(std::move(make), heartbeat,
                                         family == Family::kAtari ? UsableCores() : 1);
}

// The name may come from a peer, so it cannot lead out of the game's Maps folder.
absl::StatusOr<Level> FindSc2Level(const std::string& name) {
  fs::path map = name.substr(name.find(':') + 1);
  if (map.empty() || map.is_absolute() || absl::StrContains(name, "..")) {
    return BadInput("--level_name=", Printable(name),
                    " must name a map under the game's Maps folder, as in sc2:MoveToBeacon");
  }
  if (absl::EqualsIgnoreCase(map.extension().string(), ".SC2Map")) map.replace_extension();
  // A map in a folder of the user's is theirs, whatever its name.
  const fs::path folder = map.lexically_normal().parent_path();
  const bool usual = folder.empty() || absl::EqualsIgnoreCase(folder.string(), "mini_games");
  std::vector<std::string> mini_games;
  for (const sc2::Scenario& game : sc2::MiniGames()) {
    if (absl::EqualsIgnoreCase(game.map, map.filename().string()))
      return Level{Family::kSc2, usual ? game.map : (folder / game.map).string()};
    mini_games.push_back(game.map);
  }
  if (const std::string nearest = Nearest(map.string(), mini_games);
      !nearest.empty() && !map.has_parent_path()) {
    return BadInput("--level_name=", Printable(name),
                    " is not a mini-game; did you mean sc2:", nearest,
                    "? A map of that name is sc2:./", Printable(map.string()));
  }
  return Level{Family::kSc2, map.lexically_normal().string()};
}

}  // namespace

absl::StatusOr<Level> FindLevel(const std::string& name) {
  if (Toys().contains(name)) return Level{Family::kToy, name};
  if (name.starts_with("sc2:")) return FindSc2Level(name);
  if (name == kConnectFour) return Level{.family = Family::kToy, .game = name, .has_seats = true};
  for (const char* prefix :
       {"gym:", "envpool:", "python:", "plugin:", "pettingzoo:", "openspiel:", "smac:"}) {
    if (name == prefix) return BadInput("--level_name=", name, " needs a name after the colon");
  }
  if (name.starts_with("smac:")) {
    SB_ASSIGN_OR_RETURN(const sc2::SmacMap map, sc2::FindSmacMap(name.substr(5)));
    return Level{.family = Family::kSc2, .game = std::string(map.name), .has_seats = true};
  }
  if (name.starts_with("pettingzoo:") || name.starts_with("openspiel:"))
    return Level{.family = Family::kGym, .game = name, .has_seats = true};
  if (name.starts_with("gym:")) return Level{Family::kGym, name.substr(4)};
  if (name.starts_with("envpool:") || name.starts_with("python:")) return Level{Family::kGym, name};
  // Each machine may keep the library in a folder of its own.
  if (name.starts_with("plugin:"))
    return Level{Family::kPlugin, fs::path(name.substr(7)).filename()};
  if (const auto script = dmlab::ScriptOf(name)) return Level{Family::kDmlab, *script};
  if (name.starts_with("dmlab:")) {
    return BadInput("--level_name=", Printable(name),
                    " is not a known level; name a script under game_scripts/levels, without .lua, "
                    "as in dmlab:demos/extra_entities");
  }
  std::vector<std::string> known = dmlab::KnownNames();
  known.insert(known.end(), {"atari57", "dmlab30", kConnectFour});
  for (const sc2::Scenario& game : sc2::MiniGames()) known.push_back("sc2:" + game.map);
  for (const auto& [toy, make] : Toys()) known.push_back(toy);
  for (const atari::Name& atari : atari::Names()) {
    if (atari.id == name)
      return Level{Family::kAtari, atari.game, atari.sticky_actions, atari.frame_skip,
                   atari.skip_spread};
    known.push_back(atari.id);
  }
  // "CartPole-v1" is too far from "cartpole" until its version is dropped.
  std::string nearest = Nearest(name, known);
  if (nearest.empty()) nearest = Nearest(name.substr(0, name.rfind("-v")), known);
  return BadInput("--level_name=", Printable(name), " is not a known level; ",
                  nearest.empty()
                      ? "use catch, cartpole, tmaze, connect_four, an Atari game such as pong or "
                        "ALE/Breakout-v5, atari57, dmlab30, dmlab:NAME, sc2:MAP, smac:MAP, gym:ID, "
                        "envpool:ID, pettingzoo:MODULE, openspiel:GAME or plugin:PATH."
                      : "did you mean " + nearest + "?",
                  absl::StrContains(name, "-v") && !absl::StrContains(nearest, "-v")
                      ? " Gymnasium's is gym:" + Printable(name)
                      : "");
}

absl::StatusOr<std::unique_ptr<VectorEnvironment>> MakeVectorEnvironment(
    const EnvironmentOptions& options, const Heartbeat& heartbeat) {
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(options.level_name));
  SB_ASSIGN_OR_RETURN(std::unique_ptr<VectorEnvironment> made,
                      MakeVectorOfFamily(level, options, heartbeat));
  if (options.max_episode_steps > 0)
    return WithStepLimit(std::move(made), options.max_episode_steps);
  const bool users = level.family == Family::kGym || level.family == Family::kPlugin;
  if (users && options.testing) return WithEndCheck(std::move(made));
  return made;
}

absl::StatusOr<std::unique_ptr<Environment>> MakeEnvironment(const EnvironmentOptions& options,
                                                             uint64_t seed, int64_t number) {
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(options.level_name));
  if (level.has_seats) return Failure("games with seats exist only in a vector");
  if (level.family == Family::kSc2) return sc2::MakeGame(level.game, options, seed, number);
  if (level.family == Family::kAtari) return MakeAtari(level, options, seed);
  if (level.family == Family::kToy) return Toys().at(level.game)(options, seed);
  if (level.family == Family::kPlugin) {
    SB_ASSIGN_OR_RETURN(const Plugin plugin, PluginOf(options));
    return MakePluginEnvironment(plugin, seed);
  }
  if (level.family == Family::kGym) return Failure("Gymnasium's games exist only in a vector");
  SB_ASSIGN_OR_RETURN(const fs::path runfiles, RehearseDmlab(level.game, options));
  return dmlab::MakeGame(runfiles, level.game, options, seed);
}

absl::Status CheckLoads(const EnvironmentOptions& options) {
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(options.level_name));
  if (level.family == Family::kDmlab) return RehearseDmlab(level.game, options).status();
  if (level.family == Family::kAtari) {
    const fs::path rom = atari::FindRom(level.game, options.rom_path);
    if (std::error_code ignored; rom.stem() == level.game && fs::is_regular_file(rom, ignored))
      return absl::OkStatus();
  }
  SB_ASSIGN_OR_RETURN(const std::unique_ptr<VectorEnvironment> environment,
                      MakeVectorEnvironment(options, CheckNotStopped));
  return environment->Load(0, {options.level_name}).status();
}

}  // namespace springbok
