#include "config/inherit.h"

#include <algorithm>
#include <utility>

#include "config/run_facts.h"
#include "levels/suites.h"

namespace springbok {
namespace {

// Drops what the old level's name implied, where the new one's implies something else; a number of
// environments that would leave a new level without one; and the old level's test set.
absl::Status FitToLevel(const std::string& level_name, Settings& settings) {
  SB_ASSIGN_OR_RETURN(RunFacts old, RunFacts::Of({.level_name = settings.level_name}));
  SB_ASSIGN_OR_RETURN(RunFacts fresh, RunFacts::Of({.level_name = level_name}));
  for (const Setting* setting : AllSettings()) {
    if (!setting->HasScope(kShapesTask) || !setting->IsIn(settings)) continue;
    const std::string value = setting->Format(settings);
    if (value == setting->Format(old.GetAll()) && value != setting->Format(fresh.GetAll()))
      setting->Erase(settings);
  }
  if (fresh.levels().size() > old.levels().size()) settings.envs_per_actor.reset();
  settings.level_name.reset();
  settings.eval_level_name.reset();
  settings.eval_env_options.reset();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Settings> Inherit(const Settings& given, const Settings& stored) {
  Settings settings = stored;
  if (given.level_name && !IsSameLevel(*given.level_name, stored.level_name.value_or("")))
    SB_RETURN_IF_ERROR(FitToLevel(*given.level_name, settings));
  // A setting that loses its stored value may take others with it, as --loss does --optimizer's.
  Settings changed = given;
  const auto is_overridden = [&](const ConditionalValue& value) {
    return value.when.IsOverridden(changed, stored);
  };
  for (bool erased = true; std::exchange(erased, false);) {
    for (const Setting* setting : AllSettings()) {
      if (!setting->IsIn(settings) || std::ranges::none_of(setting->defaults, is_overridden))
        continue;
      setting->Erase(settings);
      SB_ASSIGN_OR_RETURN(RunFacts facts, RunFacts::Of(Merge(given, settings)));
      if (!setting->IsIn(given)) facts.SetDefault(*setting, changed);
      erased = true;
    }
  }
  return settings;
}

}  // namespace springbok
