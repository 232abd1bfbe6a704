#include "actors/evaluate.h"

#include <utility>

namespace springbok {

absl::StatusOr<std::vector<Episode>> PlayEpisodes(std::vector<Player> players, Policy& policy,
                                                  int state_size, int count,
                                                  const std::function<void(int)>& progress) {
  std::vector<int> owed(players.size());
  for (int i = 0; i < count; ++i) ++owed[i % owed.size()];
  Rollout rollout(std::move(players), /*steps=*/16, state_size);
  std::vector<Episode> episodes;
  while (std::ssize(episodes) < count) {
    SB_RETURN_IF_ERROR(rollout.Run(policy));
    for (const Episode& episode : rollout.episodes()) {
      if (owed[episode.player]-- <= 0) continue;
      episodes.push_back(episode);
      progress(static_cast<int>(episodes.size()));
    }
  }
  return episodes;
}

}  // namespace springbok
