#include "config/run_facts.h"

#include <ranges>

namespace springbok {

const Settings& RunFacts::GetAll() {
  for (const Setting* setting : AllSettings()) {
    if (!setting->IsIn(values_)) SetDefault(*setting, values_);
  }
  return values_;
}

void RunFacts::SetDefault(const Setting& setting, Settings& settings) {
  if (!SetLastThatHolds(setting.defaults, settings)) setting.SetPlainDefault(settings);
}

bool RunFacts::SetLastThatHolds(std::span<const ConditionalValue> values, Settings& settings) {
  for (const ConditionalValue& value : values | std::views::reverse) {
    if (!value.when.Holds(*this)) continue;
    value.assign(*this, settings);
    return true;
  }
  return false;
}

}  // namespace springbok
