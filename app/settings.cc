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

// Those of scalable_agent, which does not clip the gradient.
const Settings& DmlabDefaults() {
  static const Settings kDefaults = {
      {"model", "deep"},        {"use_lstm", "true"},        {"width", "96"},
      {"height", "72"},         {"num_actors", "4"},         {"batch_size", "2"},
      {"unroll_length", "100"}, {"entropy_cost", "0.00025"}, {"learning_rate", "0.00048"},
      {"epsilon", "0.1"},       {"max_grad_norm", "0"}};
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

absl::Status AddLevelDefaults(Layers& layers, const Level& level, int64_t levels) {
  if (level.sticky_actions) SB_RETURN_IF_ERROR(layers.Add({{"sticky_action_probability", "0.25"}}));
  if (level.family == Family::kDmlab) return layers.Add(DmlabDefaults());
  if (level.family == Family::kAtari) {
    return levels > 1 ? layers.Add({{"full_action_space", "true"}}) : absl::OkStatus();
  }
  SB_RETURN_IF_ERROR(layers.Add(ToyDefaults()));
  const bool mlp = layers.Get("model") == "mlp";
  return layers.Add({{"width", mlp ? "5" : "40"}, {"height", mlp ? "10" : "40"}});
}

// About two batches of environments in all, which keeps the policy lag near 2 on any machine, but
// at least one for each level.
absl::Status AddMachineDefaults(Layers& layers, Family family, int64_t levels, int cores) {
  const int64_t fewest = family == Family::kDmlab ? 1 : 4;
  const int64_t most = family == Family::kDmlab ? 8 : 32;
  const ReplayOptions replay = {std::stod(layers.Get("replay_fraction"))};
  const int64_t environments =
      int64_t{2} * replay.FreshUnrolls(std::stoi(layers.Get("batch_size")));
  SB_RETURN_IF_ERROR(layers.Add(
      {{"num_actors", absl::StrCat(std::clamp<int64_t>(environments / fewest, 1, cores))}}));
  const int64_t actors = std::stoll(layers.Get("num_actors"));
  const int64_t each =
      std::max(std::clamp(environments / actors, fewest, most), (levels + actors - 1) / actors);
  return layers.Add({{"envs_per_actor", absl::StrCat(each)}});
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
  if (const auto own = OptimizerDefaults().find(layers.Get("optimizer"));
      own != OptimizerDefaults().end()) {
    SB_RETURN_IF_ERROR(layers.Add(own->second));
  }
  SB_ASSIGN_OR_RETURN(const Suite suite, FindSuite(layers.Get("level_name")));
  SB_ASSIGN_OR_RETURN(const Level first, FindLevel(suite.levels[0].name));
  SB_RETURN_IF_ERROR(AddLevelDefaults(layers, first, std::ssize(suite.levels)));
  SB_RETURN_IF_ERROR(AddMachineDefaults(layers, first.family, std::ssize(suite.levels), cores));
  Settings all = layers.values();
  for (const FlagInfo& flag : AllFlags()) all.emplace(flag.name, flag.default_value());
  return all;
}

std::string DescribeDefault(const std::string& name) {
  if (name == "envs_per_actor") {
    return "4 to 32, or 1 to 8 for DeepMind Lab, for about two batches of fresh unrolls in all; "
           "more if a level would have none";
  }
  std::vector<std::string> parts = {FindFlag(name)->default_value()};
  if (name == "num_actors") parts = {"one for each core, up to half the fresh unrolls of a batch"};
  if (name == "full_action_space") parts.emplace_back("true for several games");
  if (DmlabDefaults().contains(name))
    parts.push_back(DmlabDefaults().at(name) + " for DeepMind Lab");
  if (name == "width") parts.emplace_back("for catch 5, or 40 with a convolutional model");
  if (name == "height") parts.emplace_back("for catch 10, or 40 with a convolutional model");
  if (name == "sticky_action_probability") parts.emplace_back("0.25 for ids ending in -v5 or -v0");
  if (ToyDefaults().contains(name)) parts.push_back(ToyDefaults().at(name) + " for toy tasks");
  for (const auto& [optimizer, defaults] : OptimizerDefaults()) {
    if (defaults.contains(name)) parts.push_back(defaults.at(name) + " for " + optimizer);
  }
  return absl::StrJoin(parts, "; ");
}

}  // namespace springbok
