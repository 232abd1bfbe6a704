#include "actors/evaluate.h"

#include <utility>

#include "absl/log/log.h"
#include "common/clock.h"

namespace springbok {
namespace {

constexpr double kFirstNoticeSeconds = 10;

}  // namespace

absl::StatusOr<std::vector<Episode>> PlayEpisodes(Players players, Policy& policy, int state_size,
                                                  const Sampling& sampling, int count,
                                                  const std::function<void(int)>& progress,
                                                  const Opponents& opponents) {
  std::vector<int> owed(players.columns.size());
  for (int i = 0; i < count; ++i) ++owed[i % owed.size()];
  const std::unique_ptr<RolloutBase> rollout = MakeRollout(
      std::move(players), {.steps = 16, .state_size = state_size, .sampling = sampling}, opponents);
  std::vector<Episode> episodes;
  double ended_at = Now();
  for (double patience = kFirstNoticeSeconds; std::ssize(episodes) < count;) {
    SB_RETURN_IF_ERROR(rollout->Run(policy));
    if (Now() - ended_at > patience) {
      LOG(INFO) << "no game has ended for " << patience << " seconds, and one is at step "
                << rollout->LongestGame() << "; --max_episode_steps cuts games off";
      patience *= 2;
    }
    for (const Episode& episode : rollout->episodes()) {
      if (owed[episode.player]-- <= 0) continue;
      ended_at = Now();
      episodes.push_back(episode);
      progress(static_cast<int>(episodes.size()));
    }
  }
  return episodes;
}

}  // namespace springbok
