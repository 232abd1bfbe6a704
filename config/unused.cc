#include "config/unused.h"

#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "config/conditions.h"

namespace springbok {
namespace {

std::string WhyCommandIgnores(const Setting& setting, command::Id id) {
  const bool trains = (id & command::kTrain) != 0;
  if (trains && setting.used_by == command::kWorkers) return "only for a --workers_csv_path";
  if (!trains || (setting.used_by & command::kTrain) == 0) return "not used by " + CommandName(id);
  return id == command::kActor ? "not used by an actor"
                               : "not used by a learner that starts no actors";
}

// Empty if the run uses it.
std::string WhyRunIgnores(const Setting& setting, RunFacts& facts) {
  if (!setting.AppliesTo(facts.family())) return "only for " + On(setting.families).words;
  return setting.needs.Holds(facts) ? "" : "only for " + setting.needs.words;
}

// Whether a flagfile's value was meant to change this run. Another may be there for some other
// machine, or only to spell a default out.
bool IsDeliberate(const Setting& setting, const Settings& given, RunFacts& facts) {
  if (!setting.HasScope(kInCheckpoint)) return false;
  Settings usual;
  facts.SetDefault(setting, usual);
  return setting.Format(given) != setting.Format(usual);
}

// Empty if the flag is not to be named.
std::string ReasonToName(const Setting& setting, const Settings& given, command::Id id,
                         std::optional<RunFacts>& facts) {
  const auto source = given.sources.find(setting.name);
  if (source == given.sources.end() || source->second == FlagSource::kRunConfig) return "";
  if (!setting.IsIn(given) || setting.Format(given).empty()) return "";
  const bool typed = source->second == FlagSource::kCommandLine;
  // A learner that evaluates plays games, even if it starts no actors.
  const bool evaluates = id == command::kLearnerAlone && facts && WithEvaluations().Holds(*facts);
  if ((setting.used_by & id) == 0 && !(evaluates && setting.HasScope(kToOwnActors)))
    return typed ? WhyCommandIgnores(setting, id) : "";
  if (!facts || !(typed || IsDeliberate(setting, given, *facts))) return "";
  return WhyRunIgnores(setting, *facts);
}

}  // namespace

std::vector<UnusedFlag> FindUnusedFlags(const Settings& given, command::Id id, const Config* run,
                                        const Spec* spec) {
  std::optional<RunFacts> facts;
  if (run != nullptr) {
    absl::StatusOr<RunFacts> known =
        RunFacts::Of(Merge(Select(ToSettings(*run), kInCheckpoint), given), /*cores=*/1, spec);
    if (known.ok()) facts = *std::move(known);
  }
  std::vector<UnusedFlag> unused;
  for (const Setting* setting : AllSettings()) {
    std::string reason = ReasonToName(*setting, given, id, facts);
    if (!reason.empty()) unused.push_back({setting->name, std::move(reason)});
  }
  return unused;
}

std::string DescribeUnusedFlags(const std::vector<UnusedFlag>& flags) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const UnusedFlag& flag : flags)
    by_reason[flag.reason].push_back(absl::StrCat("--", flag.name));
  const auto append = [](std::string* out, const auto& entry) {
    absl::StrAppend(out, absl::StrJoin(entry.second, ", "), " (", entry.first, ")");
  };
  return absl::StrCat(flags.size() == 1 ? "this flag has" : "these flags have",
                      " no effect: ", absl::StrJoin(by_reason, "; ", append));
}

}  // namespace springbok
