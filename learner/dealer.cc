#include "learner/dealer.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace springbok {
namespace {

constexpr double kRememberedTurns = 4;
constexpr double kStarvedShare = 0.25;

}  // namespace

bool Dealer::Seat(const std::string& actor, std::span<const int32_t> levels) {
  const auto is_level = [&](int32_t level) { return level >= 0 && level < std::ssize(holders_); };
  if (!std::ranges::all_of(levels, is_level)) return false;
  std::vector<Slot>& slots = hands_[actor].slots;
  for (size_t i = 0; i < levels.size(); ++i) {
    if (i == slots.size()) ++holders_[slots.emplace_back(levels[i]).level];
    if (slots[i].level != levels[i]) Move(slots[i], levels[i]);
  }
  return true;
}

void Dealer::Leave(const std::string& actor) {
  if (const auto gone = hands_.extract(actor)) {
    for (const Slot& slot : gone.mapped().slots) --holders_[slot.level];
  }
}

void Dealer::Withhold(const std::string& actor, int level) { hands_[actor].withheld.insert(level); }

std::vector<int32_t> Dealer::Deal(const std::string& actor, int64_t steps, bool learnt,
                                  const std::set<int>& ended) {
  Hand& hand = hands_[actor];
  const double environments =
      std::max<double>(std::reduce(holders_.begin(), holders_.end()), std::ssize(holders_));
  const double kept = std::exp(-1.0 * steps * std::ssize(hand.slots) /
                               (kRememberedTurns * kTurnSteps * environments));
  for (double& recent : recent_steps_) recent *= kept;
  for (Slot& slot : hand.slots) {
    recent_steps_[slot.level] += learnt ? steps : 0;
    slot.steps += steps;
    slot.game_steps += steps;
  }
  std::vector<int32_t> levels;
  bool changed = false;
  for (int i = 0; Slot& slot : hand.slots) {
    if (ended.contains(i++) || slot.game_steps >= kEndlessGameSteps) {
      slot.game_steps = 0;
      if (const std::optional<int> level = NeedierLevel(hand, slot)) {
        Move(slot, *level);
        // In advance, or all environments would rush to a starved level before it has had a step.
        if (holders_[*level] > 1) recent_steps_[*level] += kTurnSteps;
        changed = true;
      }
    }
    levels.push_back(slot.level);
  }
  return changed ? levels : std::vector<int32_t>();
}

std::optional<int> Dealer::NeedierLevel(const Hand& hand, const Slot& slot) const {
  int emptiest = slot.level;
  int hungriest = slot.level;
  const auto crowding = [&](int level) { return std::pair(holders_[level], recent_steps_[level]); };
  for (int level = 0; level < std::ssize(holders_); ++level) {
    if (hand.withheld.contains(level)) continue;
    if (crowding(level) < crowding(emptiest)) emptiest = level;
    if (recent_steps_[level] < recent_steps_[hungriest]) hungriest = level;
  }
  const double own = recent_steps_[slot.level];
  const double theirs = recent_steps_[emptiest];
  const bool had_turn = slot.steps >= kTurnSteps;
  // Unless those environments are what keeps this level from starving.
  if (holders_[slot.level] > holders_[emptiest] + 1 && own >= 2 * kStarvedShare * theirs)
    return emptiest;
  if (holders_[emptiest] == 0 && theirs < own && (had_turn || theirs == 0)) return emptiest;
  if (had_turn && recent_steps_[hungriest] < kStarvedShare * own) return hungriest;
  return std::nullopt;
}

void Dealer::Move(Slot& slot, int level) {
  --holders_[slot.level];
  ++holders_[level];
  slot = {level};
}

}  // namespace springbok
