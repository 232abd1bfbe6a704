// `springbok report` and `springbok export`.
#include <ranges>

#include "absl/log/log.h"
#include "app/logdir.h"
#include "app/output.h"
#include "app/verbs.h"
#include "config/arguments.h"
#include "config/stored.h"
#include "levels/suites.h"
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
  // springbok.train saves a torso in each run's folder, and names the file after its architecture.
  const fs::path torso = shown.model.value_or(ModelChoice()).file;
  if (torso.parent_path().filename() == "code") {
    shown.model = ModelChoice{.file = torso.filename()};
    shown.model_checksum.reset();
  }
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

// A folder of runs, such as a sweep's, stands for those in it.
std::vector<fs::path> RunsNamedBy(const std::vector<std::string>& operands) {
  std::error_code ignored;
  const auto is_no_run = [&](const fs::path& path) {
    return !fs::exists(path / "config.flags", ignored);
  };
  std::vector<fs::path> runs;
  for (const fs::path operand : operands) {
    std::vector<fs::path> inside = is_no_run(operand) ? Children(operand) : std::vector<fs::path>();
    std::erase_if(inside, is_no_run);
    std::ranges::sort(inside);
    for (const fs::path& run : inside.empty() ? std::vector{operand} : inside) {
      if (std::ranges::none_of(
              runs, [&](const fs::path& known) { return fs::equivalent(known, run, ignored); }))
        runs.push_back(run);
    }
  }
  return runs;
}

absl::StatusOr<History> HistoryOf(const fs::path& logdir) {
  SB_ASSIGN_OR_RETURN(Flags settings, ReportedFlags(logdir));
  SB_ASSIGN_OR_RETURN(History run, ReadHistory(logdir));
  run.settings = std::move(settings);
  AddEarlierValues(run);
  for (auto& [name, level] : run.levels) {
    if (const absl::StatusOr<Suite> suite = FindSuite(name); suite.ok())
      level.reference = suite->levels[0];
  }
  return run;
}

absl::Status WriteFigures(const fs::path& folder, const Report& report) {
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) return Failure("cannot write ", folder.string(), ": ", error.message());
  for (const auto& [name, contents] : report.files)
    SB_RETURN_IF_ERROR(WriteFileAtomically(folder / name, contents, Durability::kCached));
  LOG(INFO) << "its figures and their data are in " << folder.string();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunReport(const Invocation& call) {
  SB_ASSIGN_OR_RETURN(const fs::path first, FindRun(call.given, "report"));
  std::vector<History> runs;
  for (const fs::path& logdir :
       RunsNamedBy(call.operands.empty() ? std::vector{first.string()} : call.operands)) {
    SB_ASSIGN_OR_RETURN(runs.emplace_back(), HistoryOf(logdir));
  }
  SB_ASSIGN_OR_RETURN(const fs::path output, ChooseOutput(call.given, first / "report.html"));
  const Report report = MakeReport(runs);
  SB_RETURN_IF_ERROR(Write(output, report.page));
  return WriteFigures(fs::path(output).replace_extension().concat("_figures"), report);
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
