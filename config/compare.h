// Comparing one process's or start's settings with another's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "levels/registry.h"

namespace springbok {

// Whether their --model is a user's code.
bool HasModelFile(const Settings& settings);

// Refuses a given setting with the bit `scope` whose value is not the one that `owner` has.
absl::Status CheckSame(const Settings& given, const Settings& theirs, unsigned scope,
                       std::string_view owner);

struct SettingChange {
  std::string name;
  std::string from;
  std::string to;
};

// Of the settings that both have, and that a resumed run may change.
std::vector<SettingChange> ChangesBetween(const Settings& before, const Settings& now);

// Whether the returns of a run that stored `before` mean something else now.
absl::StatusOr<bool> IsOtherTask(const Settings& before, const Config& now);

// The settings that shape the task of this family's levels.
Settings TaskSettings(const Config& config, Family family);

}  // namespace springbok
