#include <algorithm>

#include "absl/log/globals.h"
#include "absl/log/log.h"
#include "app/flag_warning.h"
#include "app/logdir.h"
#include "app/output.h"
#include "app/roles.h"
#include "app/tester.h"
#include "app/trial.h"
#include "common/text.h"
#include "config/compare.h"
#include "results/evaluation.h"

namespace springbok {
namespace {

TestSubject SubjectOf(const ChosenCheckpoint& chosen, const Options& options) {
  std::error_code ignored;
  const fs::path inside = fs::relative(chosen.file, chosen.logdir, ignored);
  const bool own = !inside.empty() && *inside.begin() != "..";
  Settings shown = TaskSettings(options.config, options.family);
  shown.seed = options.config.seed;
  if (options.config.greedy) shown.greedy = true;
  if (options.config.test_opponent == TestOpponent::kRandom)
    shown.test_opponent = TestOpponent::kRandom;
  if (options.config.dataset_path == "dummy") shown.dataset_path = "dummy";
  return {own ? inside : chosen.file, chosen.checkpoint.counters.frames, options.config.level_name,
          ToFlags(shown)};
}

}  // namespace

absl::Status RunTestMode(const Settings& given) {
  SB_RETURN_IF_ERROR(ReserveOutputForJson(given));
  SB_ASSIGN_OR_RETURN(const ChosenCheckpoint chosen, ChooseToPlay(given, "--mode=test"));
  const auto& [logdir, file, checkpoint, stored] = chosen;
  fs::path output;
  if (IsSet(given.output)) {
    SB_ASSIGN_OR_RETURN(output, ChooseOutput(given, {}));
  }
  if (given.json.value_or(false)) absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
  SB_ASSIGN_OR_RETURN(const Options options, OptionsToPlay(given, stored));
  WarnOfUnusedFlags(given, command::kTest, &options.config);
  const std::string& level = options.environment.level_name;
  LOG(INFO) << "testing " << logdir.string() << " after " << HumanCount(checkpoint.counters.frames)
            << " frames, on " << level;
  SB_ASSIGN_OR_RETURN(const Plan plan, MakePlan(checkpoint.spec, options.acting.model));
  SB_ASSIGN_OR_RETURN(const TrainingState state, checkpoint.StateFor(plan));
  SB_RETURN_IF_ERROR(CheckLevelsLoad(options));
  SB_ASSIGN_OR_RETURN(const std::vector<LevelResult> results,
                      PlayLevels(options, plan, state.weights));
  const auto is_left_out = [](const LevelResult& result) { return result.returns.empty(); };
  if (std::ranges::all_of(results, is_left_out)) return BadInput(results[0].left_out);
  const Suite& suite = options.learner.suite;
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_left_out(results[i])) WarnLeftOut(suite.levels[i], results[i].left_out);
  }
  const std::string json = ReportTest(suite, results, SubjectOf(chosen, options));
  if (options.config.json) PrintJsonLine(json);
  return output.empty() ? KeepTest(logdir, Indented(json))
                        : WriteFileAtomically(output, Indented(json));
}

}  // namespace springbok
