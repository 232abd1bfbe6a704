// The rows of config/table.inc, for code that treats all settings alike.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "config/commands.h"
#include "config/settings.h"
#include "levels/registry.h"

namespace springbok {

class RunFacts;

// Something that is true of some runs.
struct Condition {
  std::string words;                    // They follow "for", in the help or in a warning.
  std::function<bool(RunFacts&)> test;  // Null: always.
  // If it looks at one setting: whether `given` has another value for it than `stored`.
  std::function<bool(const Settings& given, const Settings& stored)> is_overridden;

  bool IsOverridden(const Settings& given, const Settings& stored) const {
    return is_overridden && is_overridden(given, stored);
  }
  bool Holds(RunFacts& facts) const { return !test || test(facts); }
};

// A value that a setting has under a condition.
struct ConditionalValue {
  Condition when;
  std::function<void(RunFacts&, Settings&)> assign;
  std::string words;  // For the help.
};

// One row, without its type. Row describes the fields.
class Setting {
 public:
  virtual ~Setting() = default;

  virtual const void* AddressIn(const Settings& settings) const = 0;
  virtual bool IsIn(const Settings& settings) const = 0;
  virtual void Erase(Settings& settings) const = 0;
  virtual void Copy(const Settings& from, Settings& to) const = 0;
  virtual void SetPlainDefault(Settings& settings) const = 0;
  // In canonical spelling. `settings` must have it.
  virtual std::string Format(const Settings& settings) const = 0;
  // Refuses a text that is not among the allowed values.
  virtual absl::Status Parse(std::string_view text, Settings& settings) const = 0;

  bool HasScope(unsigned bits) const { return (scope & bits) != 0; }
  bool AppliesTo(Family family) const;
  // Whether `settings` has it, with a value other than the plain default.
  bool IsChangedIn(const Settings& settings) const;

  std::string_view group;
  std::string_view name;
  bool is_switch = false;
  std::string allowed;  // In words; empty if any text will do.
  std::string plain_default;
  std::vector<ConditionalValue> defaults;
  std::vector<ConditionalValue> if_not_stored;
  std::string_view choices;
  unsigned scope = kProcess;
  std::vector<Family> families;
  Condition needs;
  unsigned used_by = 0;
  std::vector<command::Id> only_for;
  std::string_view help;
};

// In the table's order.
std::span<const Setting* const> AllSettings();
// Null if there is none.
const Setting* FindSetting(std::string_view name);
// The row of the field of `settings` that lies at `address`.
const Setting& SettingAt(const Settings& settings, const void* address);

// One value as the user would write it, for a message.
template <typename T>
std::string ValueText(const Config& config, std::optional<T> Settings::* field) {
  const Settings settings = ToSettings(config);
  return SettingAt(settings, &(settings.*field)).Format(settings);
}

}  // namespace springbok
