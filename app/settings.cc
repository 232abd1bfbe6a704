#include "app/settings.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "app/flags.h"
#include "common/text.h"
#include "envs/registry.h"
#include "learner/batcher.h"

namespace springbok {
namespace {

const Settings& ToyDefaults() {
  static const Settings kDefaults = {
      {"model", "mlp"},     {"num_action_repeats", "1"}, {"total_environment_frames", "1000000"},
      {"batch_size", "16"}, {"unroll_length", "10"},     {"learning_rate", "0.002"}};
  return kDefaults;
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

absl::Status AddLevelDefaults(Layers& layers) {
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(layers.Get("level_name")));
  if (level.sticky_actions) SB_RETURN_IF_ERROR(layers.Add({{"sticky_action_probability", "0.25"}}));
  if (level.family != Family::kToy) return absl::OkStatus();
  SB_RETURN_IF_ERROR(layers.Add(ToyDefaults()));
  const bool mlp = layers.Get("model") == "mlp";
  return layers.Add({{"width", mlp ? "5" : "40"}, {"height", mlp ? "10" : "40"}});
}

// About two batches of environments in all, which keeps the policy lag near 2 on any machine.
absl::Status AddMachineDefaults(Layers& layers, int cores) {
  constexpr int64_t kFewestEnvironments = 4;
  constexpr int64_t kMostEnvironments = 32;
  const ReplayOptions replay = {std::stod(layers.Get("replay_fraction"))};
  const int64_t environments =
      int64_t{2} * replay.FreshUnrolls(std::stoi(layers.Get("batch_size")));
  const int64_t actors = std::clamp<int64_t>(environments / kFewestEnvironments, 1, cores);
  SB_RETURN_IF_ERROR(layers.Add({{"num_actors", absl::StrCat(actors)}}));
  const int64_t each = environments / std::stoll(layers.Get("num_actors"));
  return layers.Add(
      {{"envs_per_actor", absl::StrCat(std::clamp(each, kFewestEnvironments, kMostEnvironments))}});
}

}  // namespace

Settings Select(const Settings& settings, unsigned scope) {
  Settings selected;
  for (const auto& [name, value] : settings) {
    const FlagInfo* flag = FindFlag(name);
    if (flag != nullptr && (flag->scope & scope) != 0) selected[name] = value;
  }
  return selected;
}

absl::Status CheckSame(const Settings& given, const Settings& theirs, unsigned scope,
                       std::string_view owner) {
  for (const auto& [name, value] : Select(given, scope)) {
    if (!theirs.contains(name)) continue;
    if (name == "level_name" ? !IsSameLevel(value, theirs.at(name)) : value != theirs.at(name)) {
      return BadInput("--", name, "=", Printable(value), " conflicts with ", owner,
                      ", which has --", name, "=", Printable(theirs.at(name)));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Settings> Resolve(const Settings& given, const Settings& inherited, int cores) {
  Layers layers;
  SB_RETURN_IF_ERROR(layers.Add(given));
  SB_RETURN_IF_ERROR(layers.Add(Select(inherited, kInCheckpoint)));
  SB_RETURN_IF_ERROR(AddLevelDefaults(layers));
  if (const auto own = OptimizerDefaults().find(layers.Get("optimizer"));
      own != OptimizerDefaults().end()) {
    SB_RETURN_IF_ERROR(layers.Add(own->second));
  }
  SB_RETURN_IF_ERROR(AddMachineDefaults(layers, cores));
  Settings all = layers.values();
  for (const FlagInfo& flag : AllFlags()) all.emplace(flag.name, flag.default_value());
  return all;
}

std::string DescribeDefault(const std::string& name) {
  if (name == "num_actors") return "one for each core, up to half the fresh unrolls of a batch";
  if (name == "envs_per_actor") return "4 to 32, for about two batches of fresh unrolls in all";
  std::vector<std::string> parts = {FindFlag(name)->default_value()};
  if (name == "width") parts.emplace_back("for catch 5, or 40 with a convolutional model");
  if (name == "height") parts.emplace_back("for catch 10, or 40 with a convolutional model");
  if (name == "sticky_action_probability") parts.emplace_back("0.25 for ids ending in -v5 or -v0");
  if (ToyDefaults().contains(name))
    parts.push_back(ToyDefaults().at(name) + " for catch and cartpole");
  for (const auto& [optimizer, defaults] : OptimizerDefaults()) {
    if (defaults.contains(name)) parts.push_back(defaults.at(name) + " for " + optimizer);
  }
  return absl::StrJoin(parts, "; ");
}

}  // namespace springbok
