#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "absl/log/globals.h"
#include "absl/log/log.h"
#include "actors/evaluate.h"
#include "app/flag_warning.h"
#include "app/logdir.h"
#include "app/output.h"
#include "app/roles.h"
#include "app/trial.h"
#include "common/console.h"
#include "common/machine.h"
#include "common/text.h"
#include "config/compare.h"
#include "levels/registry.h"
#include "results/evaluation.h"
#include "results/recorder.h"
#include "results/statistics.h"

namespace springbok {
namespace {

constexpr int kMostPlayers = 16;
// Keeps the test's games apart from those of training.
constexpr uint64_t kTestStream = 0x7E57;

// Plays the levels, as many at once as there are cores.
class Tester {
 public:
  Tester(const Options& options, const Plan& plan, const std::vector<float>& weights)
      : options_(options), plan_(plan), weights_(weights), results_(options.acting.levels.size()) {}

  absl::StatusOr<std::vector<LevelResult>> Run() {
    // All would attach to the same game.
    const bool attached = !options_.environment.sc2.ports.empty();
    std::vector<std::future<absl::Status>> workers(
        std::min<size_t>(attached ? 1 : UsableCores(), results_.size()));
    for (auto& worker : workers) worker = std::async(std::launch::async, [this] { return Work(); });
    absl::Status status;
    for (auto& worker : workers) status.Update(worker.get());
    SB_RETURN_IF_ERROR(status);
    return results_;
  }

 private:
  absl::Status Work() {
    UseThreads(1);
    LocalPolicy policy(plan_, ActingCompute(options_.acting.precision));
    absl::Status status = policy.Load(weights_);
    for (size_t i = next_level_++; status.ok() && i < results_.size(); i = next_level_++) {
      status = Play(options_.acting.levels[i], policy, results_[i]);
    }
    next_level_ = results_.size();
    return status;
  }

  absl::Status Play(const LevelFactory& level, Policy& policy, LevelResult& result) {
    const int count = options_.config.test_num_episodes;
    const int most = IsHeavy(options_.family) ? 1 : kMostPlayers;
    absl::StatusOr<Players> players = MakePlayers({&level, 1}, 0, std::min(count, most),
                                                  MixSeed({kTestStream, options_.learner.seed}));
    if (level.optional && absl::IsInvalidArgument(players.status())) {
      result.left_out = players.status().message();
      return absl::OkStatus();
    }
    SB_RETURN_IF_ERROR(players.status());
    for (const std::string& note : NotesOn(*players, options_.family))
      LOG_IF(INFO, !options_.config.json && &result == results_.data()) << note;
    if (const Spec& spec = players->spec; spec != plan_.spec) {
      return BadInput("--level_name=", level.name, " has [", Describe(spec),
                      "] but the checkpoint is for [", Describe(plan_.spec), "]");
    }
    if (const std::string& film = options_.config.record;
        !film.empty() && &result == results_.data()) {
      std::unique_ptr<VectorEnvironment>& games = players->environment;
      SB_ASSIGN_OR_RETURN(games,
                          Record(std::move(games), film, options_.environment.num_action_repeats));
    }
    const auto progress = [&](int) {
      ShowLiveLine(absl::StrCat(++games_, " of ", count * results_.size(), " games played"));
    };
    SB_ASSIGN_OR_RETURN(const std::vector<Episode> episodes,
                        PlayEpisodes(*std::move(players), policy, plan_.state_size(),
                                     {plan_.options.log_deviation_below(), options_.config.greedy},
                                     count, progress));
    for (const Episode& episode : episodes) result.returns.push_back(episode.score);
    // A suite may take an hour, and a game that aborts takes this process with it.
    if (results_.size() > 1) LOG(INFO) << level.name << ": " << Mean(result.returns);
    return absl::OkStatus();
  }

  const Options& options_;
  const Plan& plan_;
  const std::vector<float>& weights_;
  std::vector<LevelResult> results_;
  std::atomic<size_t> next_level_ = 0;
  std::atomic<int64_t> games_ = 0;
};

TestSubject SubjectOf(const ChosenCheckpoint& chosen, const Options& options) {
  std::error_code ignored;
  const fs::path inside = fs::relative(chosen.file, chosen.logdir, ignored);
  const bool own = !inside.empty() && *inside.begin() != "..";
  Settings shown = TaskSettings(options.config, options.family);
  shown.seed = options.config.seed;
  if (options.config.greedy) shown.greedy = true;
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
                      Tester(options, plan, state.weights).Run());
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
