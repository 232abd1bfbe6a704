#include "learner/intake/level_balancer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace springbok {
namespace {

constexpr double kRememberedTurns = 4;
constexpr double kStarvedShare = 0.25;

}  // namespace

bool LevelBalancer::SetLevels(const std::string& actor, std::span<const int32_t> levels) {
  const auto is_level = [&](int32_t level) {
    return level >= 0 && level < std::ssize(environments_);
  };
  if (!std::ranges::all_of(levels, is_level)) return false;
  std::vector<Slot>& slots = actors_[actor].slots;
  for (size_t i = 0; i < levels.size(); ++i) {
    if (i == slots.size()) ++environments_[slots.emplace_back(levels[i]).level];
    if (slots[i].level != levels[i]) Move(slots[i], levels[i]);
  }
  return true;
}

void LevelBalancer::Leave(const std::string& actor) {
  if (const auto gone = actors_.extract(actor)) {
    for (const Slot& slot : gone.mapped().slots) --environments_[slot.level];
  }
}

void LevelBalancer::Exclude(const std::string& actor, int level) {
  actors_[actor].excluded.insert(level);
}

std::vector<int32_t> LevelBalancer::Rebalance(const std::string& actor, int64_t steps, bool learnt,
                                              const std::set<int>& ended) {
  Actor& state = actors_[actor];
  const double environments = std::max<double>(
      std::reduce(environments_.begin(), environments_.end()), std::ssize(environments_));
  const double kept = std::exp(-1.0 * steps * std::ssize(state.slots) /
                               (kRememberedTurns * kTurnSteps * environments));
  for (double& recent : recent_steps_) recent *= kept;
  for (Slot& slot : state.slots) {
    recent_steps_[slot.level] += learnt ? steps : 0;
    slot.steps += steps;
    slot.game_steps += steps;
  }
  std::vector<int32_t> levels;
  bool changed = false;
  for (int i = 0; Slot& slot : state.slots) {
    if (ended.contains(i++) || slot.game_steps >= kEndlessGameSteps) {
      slot.game_steps = 0;
      if (const std::optional<int> level = NeedierLevel(state, slot)) {
        Move(slot, *level);
        // Counts steps in advance, or all environments would move to a starved level at once.
        if (environments_[*level] > 1) recent_steps_[*level] += kTurnSteps;
        changed = true;
      }
    }
    levels.push_back(slot.level);
  }
  return changed ? levels : std::vector<int32_t>();
}

std::optional<int> LevelBalancer::NeedierLevel(const Actor& state, const Slot& slot) const {
  int emptiest = slot.level;
  int least_played = slot.level;
  const auto crowding = [&](int level) {
    return std::pair(environments_[level], recent_steps_[level]);
  };
  for (int level = 0; level < std::ssize(environments_); ++level) {
    if (state.excluded.contains(level)) continue;
    if (crowding(level) < crowding(emptiest)) emptiest = level;
    if (recent_steps_[level] < recent_steps_[least_played]) least_played = level;
  }
  const double own = recent_steps_[slot.level];
  const double theirs = recent_steps_[emptiest];
  const bool had_turn = slot.steps >= kTurnSteps;
  // A level keeps its extra environments if it would starve without them.
  if (environments_[slot.level] > environments_[emptiest] + 1 && own >= 2 * kStarvedShare * theirs)
    return emptiest;
  if (environments_[emptiest] == 0 && theirs < own && (had_turn || theirs == 0)) return emptiest;
  if (had_turn && recent_steps_[least_played] < kStarvedShare * own) return least_played;
  return std::nullopt;
}

void LevelBalancer::Move(Slot& slot, int level) {
  --environments_[slot.level];
  ++environments_[level];
  slot = {level};
}

}  // namespace springbok
