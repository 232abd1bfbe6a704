// Which runs are seeds of one experiment, which experiments are one method on several levels, and
// what to call them.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "results/history.h"

namespace springbok {

// Runs that differ only in their seed.
struct Experiment {
  std::map<std::string, std::string> settings;  // All but the seed.
  std::vector<const History*> runs;
  std::string label;  // Tells it from every other.
  std::string colour;

  // "-" if it has none.
  std::string Value(const std::string& name) const;
  std::string level() const { return Value("level_name"); }
};

// Experiments that were given the same settings, one for each level.
struct Method {
  std::vector<const Experiment*> experiments;
  std::string label;
  std::string colour;

  std::vector<const History*> runs() const;
};

// The runs must outlive this.
class Comparison {
 public:
  explicit Comparison(std::span<const History> runs);
  Comparison(const Comparison&) = delete;
  Comparison& operator=(const Comparison&) = delete;

  const std::vector<Experiment>& experiments() const { return experiments_; }
  const std::vector<Method>& methods() const { return methods_; }
  // The settings that are not the same in all experiments.
  std::set<std::string> Differing() const;

 private:
  std::vector<Experiment> experiments_;
  std::vector<Method> methods_;
};

// Colours that can be told apart, by number.
std::string ColourOf(size_t number);

}  // namespace springbok
