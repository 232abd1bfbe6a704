#include "app/flag_warning.h"

#include "absl/log/log.h"
#include "app/logdir.h"
#include "config/resolve.h"
#include "config/unused.h"
#include "launch/child.h"

namespace springbok {

Settings WarnOfUnusedFlags(Settings given, command::Id id, const Config* run, const Spec* spec) {
  if (IsChild()) return given;
  const std::vector<UnusedFlag> unused = FindUnusedFlags(given, id, run, spec);
  if (!unused.empty()) LOG(WARNING) << DescribeUnusedFlags(unused);
  for (const UnusedFlag& flag : unused) given.sources.erase(flag.name);
  return given;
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
