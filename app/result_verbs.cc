// `springbok report` and `springbok export`.
#include <ranges>

#include "absl/log/log.h"
#include "app/logdir.h"
#include "app/output.h"
#include "app/verbs.h"
#include "config/arguments.h"
#include "config/stored.h"
#include "results/export.h"
#include "results/report.h"

namespace springbok {
namespace {

absl::Status Write(const fs::path& path, std::string_view bytes) {
  SB_RETURN_IF_ERROR(WriteFileAtomically(path, bytes));
  LOG(INFO) << "wrote " << path.string();
  return absl::OkStatus();
}

// Without paths and addresses, and with what the run did in place of flags that are newer than it.
absl::StatusOr<Flags> ReportedFlags(const fs::path& logdir) {
  const fs::path config = logdir / "config.flags";
  if (std::error_code ignored; !fs::exists(config, ignored))
    return BadInput(logdir.string(), " is not a run's folder: it has no config.flags");
  SB_ASSIGN_OR_RETURN(Settings all, ParseArguments(std::array{"--flagfile=" + config.string()}));
  SB_ASSIGN_OR_RETURN(const Settings stored, ReadStoredSettings(ToFlags(all)));
  all = WithPlainDefaults(Merge(std::move(all), stored));
  Settings shown = Select(all, kInCheckpoint);
  shown.num_learners = all.num_learners;
  shown.init_from = all.init_from;
  shown.device = all.device;
  shown.learner_threads = all.learner_threads;
  return ToFlags(shown);
}

// A setting that a resume changed is shown with each value that it has had, so that the run is not
// taken for one that always had the last.
void AddEarlierValues(History& run) {
  for (const Start& start : run.starts | std::views::reverse) {
    for (const auto& [name, change] : start.changed) {
      if (!run.settings.contains(name)) continue;
      run.settings[name].insert(0, (change.from.empty() ? "nothing" : change.from) + ", then ");
    }
  }
}

}  // namespace

absl::Status RunReport(const Invocation& call) {
  SB_ASSIGN_OR_RETURN(const fs::path first, FindRun(call.given, "report"));
  std::vector<History> runs;
  for (const std::string& logdir :
       call.operands.empty() ? std::vector{first.string()} : call.operands) {
    std::error_code ignored;
    if (std::ranges::any_of(
            runs, [&](const History& run) { return fs::equivalent(run.name, logdir, ignored); }))
      continue;
    SB_ASSIGN_OR_RETURN(Flags settings, ReportedFlags(logdir));
    SB_ASSIGN_OR_RETURN(runs.emplace_back(), ReadHistory(logdir));
    runs.back().settings = std::move(settings);
    AddEarlierValues(runs.back());
  }
  SB_ASSIGN_OR_RETURN(const fs::path output, ChooseOutput(call.given, first / "report.html"));
  return Write(output, ReportPage(runs));
}

absl::Status RunExport(const Invocation& call) {
  SB_ASSIGN_OR_RETURN(const ChosenCheckpoint chosen, ChooseToPlay(call.given, "export"));
  SB_ASSIGN_OR_RETURN(const fs::path output,
                      ChooseOutput(call.given, chosen.logdir / "policy.safetensors"));
  SB_ASSIGN_OR_RETURN(const Options options, OptionsToPlay(call.given, chosen.settings));
  SB_ASSIGN_OR_RETURN(const Plan plan, MakePlan(chosen.checkpoint.spec, options.acting.model));
  SB_ASSIGN_OR_RETURN(const std::string bytes, ExportPolicy(plan, chosen.checkpoint));
  return Write(output, bytes);
}

}  // namespace springbok
