#include "app/tester.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <utility>

#include "absl/log/log.h"
#include "actors/evaluate.h"
#include "app/trial.h"
#include "common/console.h"
#include "common/machine.h"
#include "levels/registry.h"
#include "results/recorder.h"
#include "results/statistics.h"

namespace springbok {
namespace {

// Each level has this many players, unless it has fewer games, has more threads, or is heavy. A
// player's games follow from its number, so up to this many threads all play the same games.
constexpr int kUsualPlayers = 16;
// Keeps the test's games apart from those of training.
constexpr uint64_t kTestStream = 0x7E57;

// Neighbouring players of one level, which one thread steps together.
struct Share {
  size_t level = 0;
  Columns players;
  int games = 0;
  std::vector<Episode> episodes;
};

std::vector<Share> ShareOut(const Options& options, int threads) {
  const int levels = static_cast<int>(options.acting.levels.size());
  const int games = options.config.test_num_episodes;
  const int parts = std::min(games, (threads + levels - 1) / levels);
  const int players = IsHeavy(options.family) ? parts : std::clamp(kUsualPlayers, parts, games);
  std::vector<Share> shares;
  for (size_t level = 0; level < options.acting.levels.size(); ++level) {
    for (int part = 0; part < parts; ++part) {
      const int first = part * players / parts, count = (part + 1) * players / parts - first;
      const int extra = std::clamp(games % players - first, 0, count);
      shares.push_back({level, {first, count}, games / players * count + extra});
    }
  }
  return shares;
}

class Tester {
 public:
  Tester(const Options& options, const Plan& plan, const std::vector<float>& weights, int threads)
      : options_(options),
        plan_(plan),
        weights_(weights),
        shares_(ShareOut(options, threads)),
        threads_(std::min<size_t>(threads, shares_.size())),
        results_(options.acting.levels.size()),
        games_of_level_(results_.size()) {}

  absl::StatusOr<std::vector<LevelResult>> Run() {
    std::vector<std::future<absl::Status>> workers(threads_);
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
    for (size_t i = next_share_++; status.ok() && i < shares_.size(); i = next_share_++)
      status = Play(shares_[i], policy);
    next_share_ = shares_.size();
    return status;
  }

  absl::Status Play(Share& share, Policy& policy) {
    const LevelFactory& level = options_.acting.levels[share.level];
    absl::StatusOr<Players> players = MakePlayers(
        {&level, 1}, share.players.first, share.players.count,
        MixSeed({kTestStream, options_.learner.seed}), CheckNotStopped, share.players.first);
    if (level.optional && absl::IsInvalidArgument(players.status())) {
      const std::scoped_lock lock(mutex_);
      results_[share.level].left_out = players.status().message();
      return absl::OkStatus();
    }
    SB_RETURN_IF_ERROR(players.status());
    const bool first = &share == shares_.data();
    for (const std::string& note : NotesOn(*players, options_.family))
      LOG_IF(INFO, !options_.config.json && first) << note;
    if (const Spec& spec = players->spec; spec != plan_.spec) {
      return BadInput("--level_name=", level.name, " has [", Describe(spec),
                      "] but the checkpoint is for [", Describe(plan_.spec), "]");
    }
    if (const std::string& film = options_.config.record; !film.empty() && first) {
      std::unique_ptr<VectorEnvironment>& games = players->environment;
      SB_ASSIGN_OR_RETURN(games,
                          Record(std::move(games), film, options_.environment.num_action_repeats));
    }
    const auto progress = [&](int) {
      ShowLiveLine(absl::StrCat(
          ++games_, " of ", options_.config.test_num_episodes * results_.size(), " games played"));
    };
    Opponents opponents;
    if (options_.config.test_opponent == TestOpponent::kRandom)
      opponents[0] = {1, std::make_shared<Contender>(MakeRandomContender())};
    SB_ASSIGN_OR_RETURN(share.episodes,
                        PlayEpisodes(*std::move(players), policy, plan_.state_size(),
                                     {plan_.options.log_deviation_below(), options_.config.greedy},
                                     share.games, progress, opponents));
    std::ranges::stable_sort(share.episodes, {}, &Episode::player);
    Gather(share);
    return absl::OkStatus();
  }

  // Makes a level's result once its last share is in.
  void Gather(const Share& finished) {
    const std::scoped_lock lock(mutex_);
    games_of_level_[finished.level] += finished.games;
    if (games_of_level_[finished.level] < options_.config.test_num_episodes) return;
    LevelResult& result = results_[finished.level];
    for (const Share& share : shares_) {
      if (share.level != finished.level) continue;
      for (const Episode& episode : share.episodes) {
        result.returns.push_back(episode.score);
        for (const auto& [key, value] : episode.info) result.info[key].push_back(value);
      }
    }
    // A suite may take an hour, and a game that aborts takes this process with it.
    if (results_.size() > 1)
      LOG(INFO) << options_.acting.levels[finished.level].name << ": " << Mean(result.returns);
  }

  const Options& options_;
  const Plan& plan_;
  const std::vector<float>& weights_;
  std::vector<Share> shares_;
  size_t threads_;
  std::atomic<size_t> next_share_ = 0;
  std::atomic<int64_t> games_ = 0;
  std::mutex mutex_;  // Guards the next two fields.
  std::vector<LevelResult> results_;
  std::vector<int> games_of_level_;
};

}  // namespace

absl::StatusOr<std::vector<LevelResult>> PlayLevels(const Options& options, const Plan& plan,
                                                    const std::vector<float>& weights) {
  // All would attach to the same game.
  const bool attached = !options.environment.sc2.ports.empty();
  const int wanted = options.config.test_threads > 0 ? options.config.test_threads : UsableCores();
  return Tester(options, plan, weights, attached ? 1 : wanted).Run();
}

}  // namespace springbok
