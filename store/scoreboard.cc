#include "store/scoreboard.h"

#include <algorithm>

namespace springbok {

bool Scoreboard::LeaveOut(int level) {
  partial_ |= scores_.empty();
  return !std::exchange(tallies_[level].left_out, true);
}

bool Scoreboard::Add(int level, double game_return) {
  if (suite_.summary == Summary::kNone) return false;
  tallies_[level].sum += game_return;
  ++tallies_[level].games;
  const auto awaited = [](const Tally& tally) { return tally.games == 0 && !tally.left_out; };
  if (std::ranges::any_of(tallies_, awaited)) return false;
  partial_ = std::ranges::count(tallies_, 0, &Tally::games) > 0;
  std::vector<std::optional<double>> means;
  for (Tally& tally : tallies_) {
    means.push_back(tally.games > 0 ? std::optional(tally.sum / tally.games) : std::nullopt);
    tally = {.left_out = tally.left_out};
  }
  scores_ = suite_.Scores(means);
  return true;
}

}  // namespace springbok
