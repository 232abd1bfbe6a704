#include "results/experiments.h"

#include <algorithm>
#include <array>
#include <functional>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "results/lineage.h"

namespace springbok {
namespace {

using Names = std::set<std::string>;
using Key = std::vector<std::string>;

constexpr size_t kMostNamedSettings = 3;
constexpr size_t kLongestLabel = 110;

bool WasGiven(const Experiment& experiment, const std::string& name) {
  return std::ranges::any_of(experiment.runs, [&](const History* run) {
    return std::ranges::any_of(
        run->starts, [&](const Start& start) { return std::ranges::count(start.given, name) > 0; });
  });
}

Key KeyOf(const Experiment& experiment, const Names& names, bool with_defaults = true) {
  Key key;
  for (const std::string& name : names)
    key.push_back(with_defaults || WasGiven(experiment, name) ? experiment.Value(name) : "default");
  return key;
}

// How many experiments these settings and the level tell apart.
size_t CountApart(const std::vector<Experiment>& experiments, const Names& names,
                  bool with_defaults = true) {
  std::set<std::pair<std::string, Key>> keys;
  for (const Experiment& one : experiments)
    keys.emplace(one.level(), KeyOf(one, names, with_defaults));
  return keys.size();
}

// Few settings that tell the experiments of each level apart. Those that were given come before the
// defaults that followed from them.
Names TellingSettings(const std::vector<Experiment>& experiments, const Names& differing) {
  Names given;
  for (const std::string& name : differing) {
    const auto gave = [&](const Experiment& one) { return WasGiven(one, name); };
    const bool within_a_level = CountApart(experiments, {name}) > CountApart(experiments, {});
    if (within_a_level && std::ranges::any_of(experiments, gave)) given.insert(name);
  }
  Names chosen = given.size() <= kMostNamedSettings ? given : Names();
  const auto merit = [&](const std::string& name) {
    Names more = chosen;
    more.insert(name);
    const size_t gain = CountApart(experiments, more) - CountApart(experiments, chosen);
    return std::pair(gain > 0 && given.contains(name), gain);
  };
  while (CountApart(experiments, chosen) < experiments.size()) {
    const auto best = std::ranges::max_element(differing, {}, merit);
    if (best == differing.end() || !chosen.insert(*best).second) break;
  }
  return chosen;
}

std::vector<Method> GroupLevels(const std::vector<Experiment>& experiments, const Names& names,
                                bool with_defaults) {
  std::vector<Method> methods;
  std::map<Key, size_t> numbers;
  for (const Experiment& one : experiments) {
    const Key key = KeyOf(one, names, with_defaults);
    const auto [number, fresh] = numbers.emplace(key, methods.size());
    if (fresh) {
      std::vector<std::string> parts;
      parts.reserve(names.size());
      for (const std::string& name : names) parts.push_back(name + "=" + key[parts.size()]);
      std::string label = absl::StrJoin(parts, ", ");
      if (label.size() > kLongestLabel) label = one.runs[0]->folder_name();
      methods.push_back({{}, label, ColourOf(methods.size())});
    }
    methods[number->second].experiments.push_back(&one);
  }
  return methods;
}

}  // namespace

std::string Experiment::Value(const std::string& name) const {
  return settings.contains(name) ? settings.at(name) : "-";
}

std::vector<const History*> Method::runs() const {
  std::vector<const History*> all;
  for (const Experiment* one : experiments)
    all.insert(all.end(), one->runs.begin(), one->runs.end());
  return all;
}

Comparison::Comparison(std::span<const History> runs) {
  std::set<std::string> levels;
  for (const History& run : runs) {
    std::map<std::string, std::string> settings = run.settings;
    settings.erase("seed");
    auto same = std::ranges::find(experiments_, settings, &Experiment::settings);
    if (same == experiments_.end())
      same = experiments_.insert(same,
                                 {.settings = settings, .colour = ColourOf(experiments_.size())});
    same->runs.push_back(&run);
    levels.insert(same->level());
  }
  const Names names = TellingSettings(experiments_, Differing());
  methods_ = GroupLevels(experiments_, names, /*with_defaults=*/true);
  // A default may have another value on each level, and is still one method.
  if (CountApart(experiments_, names, /*with_defaults=*/false) == experiments_.size()) {
    std::vector<Method> fewer = GroupLevels(experiments_, names, /*with_defaults=*/false);
    if (fewer.size() < methods_.size()) methods_ = std::move(fewer);
  }
  const bool is_population = IsPopulation(runs);  // Its members' settings keep changing.
  for (Method& method : methods_) {
    if (is_population) method.label = method.runs()[0]->folder_name();
    for (const Experiment* one : method.experiments) {
      experiments_[one - experiments_.data()].label = method.label.empty() ? one->level()
                                                      : levels.size() > 1
                                                          ? one->level() + ", " + method.label
                                                          : method.label;
    }
    if (method.label.empty()) method.label = levels.size() > 1 ? "all runs" : *levels.begin();
  }
}

std::set<std::string> Comparison::Differing() const {
  Names differing;
  for (const Experiment& one : experiments_) {
    for (const Experiment* named : {&one, experiments_.data()}) {
      for (const auto& [name, value] : named->settings) {
        if (one.Value(name) != experiments_[0].Value(name)) differing.insert(name);
      }
    }
  }
  differing.erase("level_name");
  return differing;
}

// The first are Okabe and Ito's, which colour-blind readers can tell apart.
std::string ColourOf(size_t number) {
  constexpr std::array kColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                   "#e69f00", "#56b4e9", "#999999", "#882255",
                                   "#999933", "#44aa99", "#aa4499", "#6644cc"};
  if (number < kColours.size()) return kColours[number];
  return absl::StrFormat("#%02x%02x%02x", 48 + number * 67 % 160, 48 + number * 113 % 160,
                         48 + number * 151 % 160);
}

}  // namespace springbok
