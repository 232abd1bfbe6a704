#include "app/flag_warning.h"

#include "absl/log/log.h"
#include "app/logdir.h"
#include "config/conditions.h"
#include "config/resolve.h"
#include "config/unused.h"
#include "launch/child.h"

namespace springbok {

Settings WarnOfUnusedFlags(Settings given, command::Id id, const Config* run) {
  if (IsChild()) return given;
  const std::vector<UnusedFlag> unused = FindUnusedFlags(given, id, run);
  if (!unused.empty()) LOG(WARNING) << DescribeUnusedFlags(unused);
  for (const UnusedFlag& flag : unused) given.sources.erase(flag.name);
  return given;
}

void WarnOfFlagsUnusedBySpec(const Settings& given, Family family, const Spec& spec) {
  // The table knows the other families' actions without making a level.
  if (IsChild() || (family != Family::kGym && family != Family::kPlugin)) return;
  const auto source = given.sources.find("action_bound_cost");
  if (source == given.sources.end() || source->second != FlagSource::kCommandLine) return;
  LOG_IF(WARNING, spec.action_values() == 0)
      << DescribeUnusedFlags({{source->first, "only for " + MayHaveContinuousActions().words}});
}

void WarnBeforeLaunch(const Settings& given, command::Id id) {
  const bool may_resume = IsSet(given.logdir) && id != command::kBench;
  const Settings latest = may_resume ? LatestSettings(*given.logdir) : Settings();
  // Else the settings may come from a checkpoint: that of --init_from, or one on another machine.
  const bool known =
      latest.level_name || (!IsSet(given.init_from) && (given.level_name || !may_resume));
  const absl::StatusOr<Config> run = Resolve(given, latest, /*cores=*/1);
  WarnOfUnusedFlags(given, id, known && run.ok() ? &*run : nullptr);
}

}  // namespace springbok
