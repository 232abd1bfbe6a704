#include "config/usage.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "common/text.h"
#include "config/table.h"
#include "config/wording.h"

namespace springbok {
namespace {

absl::Status CheckOnlyFor(const Setting& setting, const Settings& given, command::Id id) {
  const auto includes_ours = [&](command::Id set) { return (set & id) != 0; };
  if (setting.only_for.empty() || !setting.IsChangedIn(given) ||
      std::ranges::any_of(setting.only_for, includes_ours))
    return absl::OkStatus();
  const bool is_checkpoint = setting.AddressIn(given) == &given.checkpoint;
  if (is_checkpoint && IsSet(given.init_from)) return absl::OkStatus();
  const auto append = [](std::string* out, command::Id other) { *out += CommandName(other); };
  return BadInput("--", setting.name, "=", Printable(setting.Format(given)), " is for ",
                  absl::StrJoin(setting.only_for, " or ", append), ", not ", CommandName(id),
                  is_checkpoint && (id & command::kTrain) != 0
                      ? "; a run resumes from its newest, and --init_from starts a new run from any"
                      : "");
}

absl::Status CheckAllUsed(const Flags& given, command::Id id) {
  std::vector<std::string> taken;
  for (const Setting* setting : AllSettings()) {
    if ((setting->used_by & id) != 0 && setting->used_by != command::kAnyCommand)
      taken.push_back(absl::StrCat("--", setting->name));
  }
  std::ranges::sort(taken);
  for (const auto& [name, value] : given) {
    if ((FindSetting(name)->used_by & id) == 0)
      return BadInput("springbok ", CommandName(id), " takes ", JoinWithAnd(taken), ", not --",
                      name);
  }
  return absl::OkStatus();
}

// A run's config.flags gives every flag, and a flagfile may spell defaults out. But whoever asks
// for a stack of frames or a size of image expects to get it.
bool IsHarmless(const Setting& setting, const Settings& given) {
  const auto source = given.sources.find(setting.name);
  // A copy of it elsewhere is known by its --model_checksum.
  const bool from_config = given.model_checksum || (source != given.sources.end() &&
                                                    source->second == FlagSource::kRunConfig);
  return !setting.IsChangedIn(given) && (from_config || !setting.HasScope(kShapesInput));
}

}  // namespace

absl::Status CheckUsed(const Settings& given, command::Id id) {
  const Flags flags = ToFlags(given);
  for (const auto& [name, value] : flags)
    SB_RETURN_IF_ERROR(CheckOnlyFor(*FindSetting(name), given, id));
  return id == command::kCheck || id == command::kSweep ? CheckAllUsed(flags, id)
                                                        : absl::OkStatus();
}

// Paths are left out, as one flagfile may say where all of a machine's games are.
absl::Status CheckApplies(const Settings& given, const Settings& before, Family family) {
  std::vector<std::string> ignored;
  for (const auto& [name, value] : ToFlags(Select(given, kToActors))) {
    const Setting& setting = *FindSetting(name);
    const bool kept = setting.IsChangedIn(before) && setting.Format(before) == value;
    if (!setting.AppliesTo(family) && !IsHarmless(setting, given) && !kept)
      ignored.push_back("--" + name);
  }
  if (ignored.empty()) return absl::OkStatus();
  return BadInput(absl::StrJoin(ignored, ", "),
                  " would have no effect on this --level_name; leave ",
                  ignored.size() == 1 ? "it" : "them", " out");
}

}  // namespace springbok
