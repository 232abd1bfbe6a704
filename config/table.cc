#include "config/table.h"

#include <algorithm>
#include <utility>

#include "config/actor_counts.h"
#include "config/conditions.h"
#include "config/row.h"

namespace springbok {
namespace {

// Rows are never freed: threads may read them while the process exits.
template <typename T>
const Setting* NewSetting(std::string_view group, std::string_view name,
                          std::optional<T> Settings::* field, Row<T> row) {
  Setting* setting = new TypedSetting<T>(field, std::move(row));
  setting->group = group;
  setting->name = name;
  return setting;
}

std::vector<const Setting*> ListSettings() {
  using enum command::Id;
  using enum Family;
  using enum kernels::Optimizer;
  std::vector<const Setting*> settings;
  std::string_view group;
#define SB_GROUP(title) group = title;
#define SB_SETTING(type, name, ...) \
  settings.push_back(NewSetting(group, #name, &Settings::name, {__VA_ARGS__}));
#include "config/table.inc"
#undef SB_SETTING
#undef SB_GROUP
  return settings;
}

}  // namespace

bool Setting::AppliesTo(Family family) const {
  return families.empty() || std::ranges::count(families, family) > 0;
}

bool Setting::IsChangedIn(const Settings& settings) const {
  return IsIn(settings) && Format(settings) != plain_default;
}

std::span<const Setting* const> AllSettings() {
  static const auto* const kSettings = new std::vector(ListSettings());
  return *kSettings;
}

const Setting* FindSetting(std::string_view name) {
  const auto found = std::ranges::find(AllSettings(), name, &Setting::name);
  return found == AllSettings().end() ? nullptr : *found;
}

const Setting& SettingAt(const Settings& settings, const void* address) {
  return **std::ranges::find(AllSettings(), address,
                             [&](const Setting* setting) { return setting->AddressIn(settings); });
}

}  // namespace springbok
