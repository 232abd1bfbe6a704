#include "config/settings.h"

#include "config/table.h"

namespace springbok {

Settings Select(const Settings& settings, unsigned scope) {
  Settings selected;
  for (const Setting* setting : AllSettings()) {
    if (setting->HasScope(scope)) setting->Copy(settings, selected);
  }
  return selected;
}

Settings Merge(Settings settings, const Settings& fallback) {
  for (const Setting* setting : AllSettings()) {
    if (!setting->IsIn(settings)) setting->Copy(fallback, settings);
  }
  return settings;
}

Settings WithPlainDefaults(Settings settings) {
  for (const Setting* setting : AllSettings()) {
    if (!setting->IsIn(settings)) setting->SetPlainDefault(settings);
  }
  return settings;
}

#define SB_GROUP(title)

Settings ToSettings(const Config& config) {
  return {
#define SB_SETTING(type, name, ...) config.name,
#include "config/table.inc"
#undef SB_SETTING
  };
}

Config ToConfig(const Settings& settings) {
  return {
#define SB_SETTING(type, name, ...) settings.name.value(),
#include "config/table.inc"
#undef SB_SETTING
  };
}

#undef SB_GROUP

Flags ToFlags(const Settings& settings) {
  Flags flags;
  for (const Setting* setting : AllSettings()) {
    if (setting->IsIn(settings)) flags.emplace(setting->name, setting->Format(settings));
  }
  return flags;
}

Flags ToFlags(const Config& config, unsigned scope) {
  return ToFlags(Select(ToSettings(config), scope));
}

absl::StatusOr<Settings> FromFlags(const Flags& flags, unsigned scope) {
  Settings settings;
  for (const auto& [name, text] : flags) {
    const Setting* setting = FindSetting(name);
    if (setting != nullptr && setting->HasScope(scope))
      SB_RETURN_IF_ERROR(setting->Parse(text, settings));
  }
  return settings;
}

}  // namespace springbok
