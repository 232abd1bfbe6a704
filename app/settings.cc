#include "app/settings.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "app/actor_counts.h"
#include "app/flags.h"
#include "app/upgrade.h"
#include "common/text.h"
#include "learner/batching/replay_options.h"
#include "levels/suites.h"
#include "sc2/install.h"

namespace springbok {
namespace {

struct FamilyDefaults {
  std::string name;
  Settings settings;
};

// Atari's are the flags' own.
const std::map<Family, FamilyDefaults>& Families() {
  // Nothing is known of a user's scales, and a step may be slow.
  static const Settings kUsers = {{"model", "auto"},
                                  {"num_action_repeats", "1"},
                                  {"total_environment_frames", "400000"},
                                  {"use_last_action_reward", "false"},
                                  {"normalize_input", "true"},
                                  {"normalize_frames", "50000"},
                                  {"batch_size", "16"},
                                  {"unroll_length", "16"},
                                  {"replay_fraction", "0.5"},
                                  {"replay_capacity", "200"},
                                  {"optimizer", "adam"},
                                  {"learning_rate", "0.001"},
                                  {"entropy_cost", "0.003"},
                                  {"reward_clipping", "none"},
                                  {"popart", "true"},
                                  {"vtrace_lambda", "0.9"}};
  static const std::map<Family, FamilyDefaults> kFamilies = {
      {Family::kGym, {"Gymnasium and plug-ins", kUsers}},
      {Family::kPlugin, {"", kUsers}},
      {Family::kAtari, {}},
      // Those of scalable_agent, which does not clip the gradient.
      {Family::kDmlab,
       {"DeepMind Lab",
        {{"model", "deep"},
         {"use_lstm", "true"},
         {"width", "96"},
         {"height", "72"},
         {"num_actors", "4"},
         {"batch_size", "2"},
         {"unroll_length", "100"},
         {"entropy_cost", "0.00025"},
         {"learning_rate", "0.00048"},
         {"epsilon", "0.1"},
         {"max_grad_norm", "0"}}}},
      {Family::kSc2,
       {"StarCraft II",
        {{"model", "mlp"},
         {"num_action_repeats", "8"},
         {"use_last_action_reward", "false"},
         {"total_environment_frames", "10000000"},
         {"batch_size", "8"},
         {"unroll_length", "16"},
         {"optimizer", "adam"},
         {"learning_rate", "0.001"},
         {"entropy_cost", "0.003"},
         {"reward_clipping", "none"},
         {"popart", "true"},
         {"vtrace_lambda", "0.9"}}}},
      {Family::kToy,
       {"toy tasks",
        {{"model", "mlp"},
         {"num_action_repeats", "1"},
         {"total_environment_frames", "1000000"},
         {"batch_size", "16"},
         {"unroll_length", "10"},
         {"learning_rate", "0.002"}}}}};
  return kFamilies;
}

const std::map<std::string, Settings>& OptimizerDefaults() {
  static const std::map<std::string, Settings> kDefaults = {
      {"rmsprop_centered", {{"decay", "0.95"}, {"epsilon", "0.0001"}}},
      {"adam", {{"decay", "0.999"}, {"momentum", "0.9"}, {"epsilon", "1e-08"}}}};
  return kDefaults;
}

// Fills in values, from the most binding source to the least.
class Layers {
 public:
  absl::Status Add(const Settings& settings) {
    for (const auto& [name, text] : settings) {
      if (values_.contains(name)) continue;
      SB_ASSIGN_OR_RETURN(values_[name], SetFlag(*FindFlag(name), text));
    }
    return absl::OkStatus();
  }
  std::string Get(const std::string& name) const {
    return values_.contains(name) ? values_.at(name) : FindFlag(name)->default_value();
  }
  const Settings& values() const { return values_; }

 private:
  Settings values_;
};

absl::Status AddLevelDefaults(Layers& layers, const Level& level, int64_t levels) {
  if (level.sticky_actions) SB_RETURN_IF_ERROR(layers.Add({{"sticky_action_probability", "0.25"}}));
  const Settings& usual = Families().at(level.family).settings;
  // An optimizer's own defaults come before the family's.
  if (usual.contains("optimizer")) SB_RETURN_IF_ERROR(layers.Add({*usual.find("optimizer")}));
  if (const auto own = OptimizerDefaults().find(layers.Get("optimizer"));
      own != OptimizerDefaults().end()) {
    SB_RETURN_IF_ERROR(layers.Add(own->second));
  }
  SB_RETURN_IF_ERROR(layers.Add(usual));
  if (level.family == Family::kAtari && levels > 1)
    return layers.Add({{"full_action_space", "true"}});
  if (level.family != Family::kToy) return absl::OkStatus();
  const bool mlp = layers.Get("model") == "mlp";
  return layers.Add({{"width", mlp ? "5" : "40"}, {"height", mlp ? "10" : "40"}});
}

// As many actors as there are cores and as divide the games evenly.
absl::Status ShareOutGames(Layers& layers, int64_t games, int cores) {
  int64_t actors = std::min<int64_t>(games, cores);
  while (games % actors != 0) --actors;
  if (layers.values().contains("envs_per_actor")) {
    actors = std::max<int64_t>(games / std::stoll(layers.Get("envs_per_actor")), 1);
  }
  SB_RETURN_IF_ERROR(layers.Add({{"num_actors", absl::StrCat(actors)}}));
  const int64_t each = std::max<int64_t>(games / std::stoll(layers.Get("num_actors")), 1);
  return layers.Add({{"envs_per_actor", absl::StrCat(each)}});
}

// At least one environment for each level.
absl::Status AddMachineDefaults(Layers& layers, Family family, int64_t levels, int cores) {
  SB_ASSIGN_OR_RETURN(const std::vector<int> ports, sc2::ParsePorts(layers.Get("sc2_port")));
  if (family == Family::kSc2 && !ports.empty())
    return ShareOutGames(layers, std::ssize(ports), cores);
  const ReplayOptions replay = {std::stod(layers.Get("replay_fraction"))};
  const ActingLoad load = {family, layers.Get("model"), layers.Get("use_lstm") == "true",
                           std::stoll(layers.Get("unroll_length")),
                           replay.FreshUnrolls(std::stoi(layers.Get("batch_size")))};
  const int64_t learners = std::stoll(layers.Get("num_learners"));
  SB_RETURN_IF_ERROR(
      layers.Add({{"num_actors", absl::StrCat(learners * DefaultActors(load, cores))}}));
  const int64_t actors = std::stoll(layers.Get("num_actors"));
  const int64_t each =
      std::max(DefaultEnvironments(load, actors, learners), (levels + actors - 1) / actors);
  return layers.Add({{"envs_per_actor", absl::StrCat(each)}});
}

bool Applies(const FlagInfo& flag, Family family) {
  if (flag.group == "Atari") return family == Family::kAtari;
  if (flag.group == "Gymnasium") return family == Family::kGym;
  if (flag.group == "DeepMind Lab") return family == Family::kDmlab;
  if (flag.group == "StarCraft II") return family == Family::kSc2;
  if (flag.name == "env_options") return family == Family::kGym || family == Family::kPlugin;
  if (flag.name == "width" || flag.name == "height")
    return family != Family::kGym && family != Family::kSc2;
  return true;
}

// A run's config.flags gives every flag, and a flagfile may spell defaults out. But whoever asks
// for a stack of frames or a size of image expects to get it.
bool IsHarmless(const FlagInfo& flag, const Settings& given) {
  const bool shapes_input =
      flag.name == "frame_stack" || flag.name == "width" || flag.name == "height";
  const bool from_config = given.contains("model_checksum");
  return !IsSet(given, std::string(flag.name)) && (from_config || !shapes_input);
}

// A checkpoint keeps these as UTF-8, and a resumed run takes them from there. A plug-in's path is
// given anew each time.
absl::Status CheckStorable(const Settings& given) {
  for (const std::string name : {"level_name", "env_options"}) {
    if (!given.contains(name)) continue;
    const std::string& value = given.at(name);
    if (value == ValidUtf8(value) || (name == "level_name" && value.starts_with("plugin:")))
      continue;
    return BadInput("--", name, "=", Printable(value), " is not UTF-8 text");
  }
  return absl::OkStatus();
}

// Drops what the old level's name implied, where the new one's implies something else, and a number
// of environments that would leave a new level without one.
absl::Status FitToLevel(const std::string& level_name, Settings& settings) {
  SB_ASSIGN_OR_RETURN(const Settings old, Resolve({}, {{"level_name", settings["level_name"]}}, 1));
  SB_ASSIGN_OR_RETURN(const Settings fresh, Resolve({{"level_name", level_name}}, {}, 1));
  SB_ASSIGN_OR_RETURN(const Suite old_suite, FindSuite(settings["level_name"]));
  SB_ASSIGN_OR_RETURN(const Suite suite, FindSuite(level_name));
  std::erase_if(settings, [&](const auto& entry) {
    const auto& [name, value] = entry;
    return ShapesTask(name) && value == old.at(name) && value != fresh.at(name);
  });
  if (suite.levels.size() > old_suite.levels.size()) settings.erase("envs_per_actor");
  settings.erase("level_name");
  return absl::OkStatus();
}

}  // namespace

// Paths are left out, as one flagfile may say where all of a machine's games are.
absl::Status CheckApplies(const Settings& given, const Settings& inherited, Family family) {
  std::vector<std::string> ignored;
  for (const auto& [name, text] : Select(given, kToActors)) {
    const FlagInfo& flag = *FindFlag(name);
    const bool kept = IsSet(inherited, name) && inherited.at(name) == text;
    if (!Applies(flag, family) && !IsHarmless(flag, given) && !kept) ignored.push_back("--" + name);
  }
  if (ignored.empty()) return absl::OkStatus();
  return BadInput(absl::StrJoin(ignored, ", "),
                  " would have no effect on this --level_name; leave ",
                  ignored.size() == 1 ? "it" : "them", " out");
}

absl::StatusOr<Settings> Inherit(const Settings& given, const Settings& stored) {
  Settings settings = Select(Upgrade(stored), kInCheckpoint);
  if (given.contains("level_name") && !IsSameLevel(given.at("level_name"), settings["level_name"]))
    SB_RETURN_IF_ERROR(FitToLevel(given.at("level_name"), settings));
  if (given.contains("optimizer") && given.at("optimizer") != settings["optimizer"]) {
    for (const char* name : {"decay", "momentum", "epsilon"}) settings.erase(name);
  }
  return settings;
}

bool IsSet(const Settings& given, const std::string& name) {
  return given.contains(name) && given.at(name) != FindFlag(name)->default_value();
}

// What actors must agree on, unless it is fixed for good or bears only on learning.
bool ShapesTask(const std::string& name) {
  return FindFlag(name)->scope == kAgreed && name != "unroll_length" && name != "inference" &&
         name != "life_loss_ends_episode";
}

Settings TaskSettings(const Settings& settings, Family family) {
  Settings selected;
  for (const auto& [name, value] : settings) {
    if (ShapesTask(name) && Applies(*FindFlag(name), family)) selected[name] = value;
  }
  return selected;
}

Settings Select(const Settings& settings, unsigned scope) {
  Settings selected;
  for (const auto& [name, value] : settings) {
    const FlagInfo* flag = FindFlag(name);
    if (flag != nullptr && (flag->scope & scope) != 0) selected[name] = value;
  }
  return selected;
}

Settings FlagsForOwnActors(const Settings& given) {
  Settings flags = Select(given, kToOwnActors);
  // These may be code, which an actor does not load on its learner's word.
  for (const char* name : {"level_name", "model"}) {
    if (given.contains(name)) flags[name] = given.at(name);
  }
  return flags;
}

absl::Status CheckSame(const Settings& given, const Settings& theirs, unsigned scope,
                       std::string_view owner) {
  for (const auto& [name, value] : Select(given, scope)) {
    // A checkpoint holds a path as UTF-8.
    if (!theirs.contains(name) || ValidUtf8(value) == ValidUtf8(theirs.at(name))) continue;
    if (name == "model" && NamesFile(value) && NamesFile(theirs.at(name)))
      continue;  // See model_checksum.
    if (name == "level_name" ? !IsSameLevel(value, theirs.at(name)) : value != theirs.at(name)) {
      return BadInput("--", name, "=", Printable(value), " conflicts with ", owner,
                      ", which has --", name, "=", Printable(theirs.at(name)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Settings> Resolve(const Settings& given, const Settings& inherited, int cores) {
  SB_RETURN_IF_ERROR(CheckStorable(given));
  Layers layers;
  SB_RETURN_IF_ERROR(layers.Add(given));
  SB_RETURN_IF_ERROR(layers.Add(Select(inherited, kInCheckpoint)));
  SB_ASSIGN_OR_RETURN(const Suite suite, FindSuite(layers.Get("level_name")));
  SB_ASSIGN_OR_RETURN(const Level first, FindLevel(suite.levels[0].name));
  SB_RETURN_IF_ERROR(AddLevelDefaults(layers, first, std::ssize(suite.levels)));
  if (layers.Get("deterministic") == "true") cores = kDeterministicCores;
  SB_RETURN_IF_ERROR(AddMachineDefaults(layers, first.family, std::ssize(suite.levels), cores));
  Settings all = layers.values();
  // A resumed run may have more learners than it had actors.
  if (!given.contains("num_actors") &&
      std::stoi(all["num_actors"]) < std::stoi(layers.Get("num_learners"))) {
    all["num_actors"] = layers.Get("num_learners");
  }
  for (const FlagInfo& flag : AllFlags()) all.emplace(flag.name, flag.default_value());
  return all;
}

std::string DescribeDefault(const std::string& name) {
  if (name == "envs_per_actor") {
    return "4 to 32, from 1 for more than 4 actors of Gymnasium or a plug-in, 1 to 8 for DeepMind "
           "Lab or 1 to 2 for StarCraft II, for about two batches of "
           "fresh unrolls in all; "
           "more if a level would have none, or if sending weights would bound an Atari run; with "
           "--sc2_port, its games shared out";
  }
  std::vector<std::string> parts = {FindFlag(name)->default_value()};
  if (name == "num_actors")
    parts = {
        "one for each core, while their environments make at most 64 batches of fresh unrolls for "
        "Atari, 2 for StarCraft II and 8 for the rest"};
  if (name == "full_action_space") parts.emplace_back("true for several games");
  for (const auto& [family, usual] : Families()) {
    if (usual.settings.contains(name) && !usual.name.empty())
      parts.push_back(usual.settings.at(name) + " for " + usual.name);
  }
  if (name == "width") parts.emplace_back("for catch 5, or 40 with a convolutional model");
  if (name == "height") parts.emplace_back("for catch 10, or 40 with a convolutional model");
  if (name == "sticky_action_probability") parts.emplace_back("0.25 for ids ending in -v5 or -v0");
  for (const auto& [optimizer, defaults] : OptimizerDefaults()) {
    if (defaults.contains(name)) parts.push_back(defaults.at(name) + " for " + optimizer);
  }
  return absl::StrJoin(parts, "; ");
}

}  // namespace springbok
