#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "actors/evaluate.h"
#include "app/flags.h"
#include "app/roles.h"
#include "app/settings.h"
#include "common/console.h"
#include "common/text.h"
#include "envs/registry.h"

namespace springbok {
namespace {

constexpr int kMostPlayers = 16;
// Keeps the test's games apart from those of training.
constexpr uint64_t kTestStream = 0x7E57;

absl::StatusOr<fs::path> FindRun(const std::string& logdir) {
  if (!logdir.empty()) return fs::path(logdir);
  if (const std::optional<fs::path> newest = NewestRunUnder(kRunsFolder)) return *newest;
  return BadInput("--mode=test found no checkpoint under ", kRunsFolder,
                  "/; train first, or name a run with --logdir");
}

// The level may be another, as when testing with sticky actions. The model may not.
absl::StatusOr<Options> TestOptions(const Settings& given, Settings stored) {
  if (given.contains("level_name") && !IsSameLevel(given.at("level_name"), stored["level_name"])) {
    stored.erase("level_name");
    stored.erase("sticky_action_probability");
  }
  SB_RETURN_IF_ERROR(CheckSame(given, stored, kUnchanging, "the checkpoint"));
  return MakeOptions(given, stored);
}

absl::StatusOr<std::vector<Episode>> Play(const Options& options, const Checkpoint& checkpoint) {
  const int count = options.test_num_episodes;
  const Compute compute = ActingCompute(options.acting.precision);
  SB_ASSIGN_OR_RETURN(std::vector<Player> players,
                      MakePlayers(options.acting.make_environment, std::min(count, kMostPlayers),
                                  MixSeed({kTestStream, options.learner.seed})));
  if (const Spec& spec = players[0].environment->spec(); spec != checkpoint.spec) {
    return BadInput("--level_name=", options.environment.level_name, " has [", Describe(spec),
                    "] but the checkpoint is for [", Describe(checkpoint.spec), "]");
  }
  SB_ASSIGN_OR_RETURN(const Plan plan, MakePlan(checkpoint.spec, options.acting.model));
  SB_ASSIGN_OR_RETURN(const TrainingState state, checkpoint.StateFor(plan));
  LocalPolicy policy(plan, compute);
  SB_RETURN_IF_ERROR(policy.Load(
      {reinterpret_cast<const char*>(state.weights.data()), state.weights.size() * sizeof(float)},
      /*bfloat16_matrices=*/false));
  return PlayEpisodes(std::move(players), policy, plan.state_size(), count, [&](int finished) {
    ShowLiveLine(absl::StrCat(finished, " of ", count, " games played"));
  });
}

}  // namespace

absl::Status RunTestMode(const Settings& given) {
  SB_ASSIGN_OR_RETURN(const fs::path logdir,
                      FindRun(given.contains("logdir") ? given.at("logdir") : ""));
  SB_ASSIGN_OR_RETURN(const std::optional<Checkpoint> checkpoint, LoadNewestCheckpoint(logdir));
  if (!checkpoint) return BadInput("--mode=test found no checkpoint in --logdir=", logdir.string());
  SB_ASSIGN_OR_RETURN(const Options options, TestOptions(given, checkpoint->settings));
  const std::string& level = options.environment.level_name;
  LOG(INFO) << "testing " << logdir.string() << " after " << HumanCount(checkpoint->counters.frames)
            << " frames, on " << level;
  SB_ASSIGN_OR_RETURN(const std::vector<Episode> episodes, Play(options, *checkpoint));

  std::vector<double> returns;
  double sum = 0;
  for (const Episode& episode : episodes) sum += returns.emplace_back(episode.score);
  const double mean = sum / returns.size();
  LOG(INFO) << absl::StrFormat("mean return %.2f over %s (lowest %g, highest %g)", mean,
                               Plural(std::ssize(returns), "game"), std::ranges::min(returns),
                               std::ranges::max(returns));
  const nlohmann::ordered_json result = {
      {"mean_return", mean},
      {"frames", checkpoint->counters.frames},
      {"levels", {{level, {{"mean_return", mean}, {"returns", returns}}}}}};
  return WriteFileAtomically(logdir / "eval.json", result.dump(2) + "\n");
}

}  // namespace springbok
