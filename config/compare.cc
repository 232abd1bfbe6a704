#include "config/compare.h"

#include "common/text.h"
#include "config/run_facts.h"
#include "levels/suites.h"

namespace springbok {
namespace {

// By name. A checkpoint holds a path as UTF-8, so paths are compared in that form.
std::vector<SettingChange> Differences(const Settings& before, const Settings& now) {
  const Flags old = ToFlags(before);
  std::vector<SettingChange> changes;
  for (const auto& [name, value] : ToFlags(now)) {
    const auto found = old.find(name);
    if (found != old.end() && ValidUtf8(found->second) != ValidUtf8(value))
      changes.push_back({name, found->second, value});
  }
  return changes;
}

}  // namespace

bool HasModelFile(const Settings& settings) {
  return settings.model && !settings.model->file.empty();
}

absl::Status CheckSame(const Settings& given, const Settings& theirs, unsigned scope,
                       std::string_view owner) {
  Settings ours = Select(given, scope);
  // Two files are compared by --model_checksum.
  if (HasModelFile(ours) && HasModelFile(theirs)) ours.model.reset();
  if (ours.level_name && theirs.level_name && IsSameLevel(*ours.level_name, *theirs.level_name))
    ours.level_name.reset();
  const std::vector<SettingChange> conflicts = Differences(theirs, ours);
  if (conflicts.empty()) return absl::OkStatus();
  const auto& [name, from, to] = conflicts.front();
  return BadInput("--", name, "=", Printable(to), " conflicts with ", owner, ", which has --", name,
                  "=", Printable(from));
}

std::vector<SettingChange> ChangesBetween(const Settings& before, const Settings& now) {
  std::vector<SettingChange> changes = Differences(before, now);
  // A setting that cannot change may still be spelt another way.
  std::erase_if(changes, [](const SettingChange& change) {
    return FindSetting(change.name)->HasScope(kUnchanging);
  });
  return changes;
}

absl::StatusOr<bool> IsOtherTask(const Settings& before, const Config& now) {
  if (!before.level_name) return false;
  SB_ASSIGN_OR_RETURN(RunFacts facts, RunFacts::Of(before));
  return !Differences(Select(facts.GetAll(), kShapesTask), ToSettings(now)).empty();
}

Settings TaskSettings(const Config& config, Family family) {
  Settings settings = Select(ToSettings(config), kShapesTask);
  for (const Setting* setting : AllSettings()) {
    if (!setting->AppliesTo(family)) setting->Erase(settings);
  }
  return settings;
}

}  // namespace springbok
