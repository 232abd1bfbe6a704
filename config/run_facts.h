// What the table's defaults and conditions may ask about a run.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "config/table.h"

namespace springbok {

// A setting that was not chosen gets its default when it is first asked for, so one default may
// depend on another whatever their order in the table.
class RunFacts {
 public:
  // `cores` are those of one learner and its actors. Refuses a bad --level_name or --sc2_port.
  // A `spec` must outlive the result.
  static absl::StatusOr<RunFacts> Of(const Settings& chosen, int cores = 1,
                                     const Spec* spec = nullptr);

  template <typename T>
  const T& Get(std::optional<T> Settings::* field) {
    if (!(values_.*field)) SetDefault(SettingAt(values_, &(values_.*field)), values_);
    return *(values_.*field);
  }
  // A value for every setting.
  const Settings& GetAll();

  // Puts in `settings` the default that `setting` has in this run.
  void SetDefault(const Setting& setting, Settings& settings);
  // Puts in `settings` the last of `values` whose condition holds. Returns whether there was one.
  bool SetLastThatHolds(std::span<const ConditionalValue> values, Settings& settings);

  // What was given or inherited.
  const Settings& chosen() const { return chosen_; }
  const std::vector<Level>& levels() const { return levels_; }
  Family family() const { return levels_[0].family; }
  int cores() const { return cores_; }
  // Null until an environment has been made. A learner may first have to admit actors, so only
  // settings that it keeps to itself may depend on this, and not the batch's size.
  const Spec* spec() const { return spec_; }
  // How many StarCraft II games --sc2_port names. Two agents take two ports for each.
  int attached_games() const { return attached_games_; }

 private:
  RunFacts(const Settings& chosen, int cores) : chosen_(chosen), values_(chosen), cores_(cores) {}

  Settings chosen_;
  Settings values_;
  int cores_;
  std::vector<Level> levels_;
  const Spec* spec_ = nullptr;
  int attached_games_ = 0;
};

}  // namespace springbok
