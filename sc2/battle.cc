#include "sc2/battle.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

namespace springbok::sc2 {
namespace {

constexpr double kSightRange = 9;
constexpr double kShootingRange = 6;
constexpr double kStride = 2;
constexpr double kKillReward = 10;
constexpr double kWinReward = 200;
constexpr double kScaledReturn = 20;  // Of a win in which nothing is healed.

enum SmacChoice { kDoNothing, kStopChoice, kFirstMove, kFirstTarget = kFirstMove + 4 };
constexpr std::array<std::array<double, 2>, 4> kCompass = {{{0, 1}, {0, -1}, {1, 0}, {-1, 0}}};
constexpr int kStopAbility = 4, kMoveAbility = 16, kAttackAbility = 23, kHealAbility = 386;
// Of another unit: a flag, its distance, and the way to it.
constexpr int kSightingFeatures = 4;

int ConditionFeatures(const SmacMap& map, Sc2Race race) {
  return 1 + (race == Sc2Race::kProtoss) + static_cast<int>(map.enemy_types.size());
}

}  // namespace

Spec SpecOf(const SmacMap& map) {
  const int own = ConditionFeatures(map, map.race);
  const int features = static_cast<int>(kCompass.size()) +
                       map.enemies * (kSightingFeatures + ConditionFeatures(map, map.enemy_race)) +
                       (map.allies - 1) * (kSightingFeatures + own) + own;
  const int choices = kFirstTarget + map.enemies;
  return {{{"vector", ObservationKind::kVector, {features}},
           {"action.mask", ObservationKind::kMask, {choices}}},
          {{.name = "action", .size = choices, .mask = "action.mask"}}};
}

Battle::Fighter Battle::FighterOf(const api::Unit& unit) {
  return {unit.tag(),    unit.unit_type(),  unit.pos().x(), unit.pos().y(),
          unit.health(), unit.health_max(), unit.shield(),  unit.shield_max()};
}

bool Battle::Muster(const api::ObservationRaw& seen) {
  allies_.clear();
  enemies_.clear();
  for (const api::Unit& unit : seen.units()) {
    if (unit.owner() == 1) allies_.push_back(FighterOf(unit));
    if (unit.owner() == 2) enemies_.push_back(FighterOf(unit));
  }
  if (std::ssize(allies_) != map_.allies || std::ssize(enemies_) != map_.enemies) return false;
  std::ranges::stable_sort(
      allies_, {}, [](const Fighter& unit) { return std::tuple(unit.type, unit.x, unit.y); });
  const std::vector<uint32_t>& types = map_.enemy_types;
  const int64_t last_kind = std::max<int64_t>(std::ssize(types) - 1, 0);
  for (Fighter& unit : allies_)
    unit.kind = static_cast<int>(std::min<int64_t>(unit.type - allies_[0].type, last_kind));
  most_reward_ = kWinReward;
  for (Fighter& unit : enemies_) {
    unit.kind = static_cast<int>(
        std::min<int64_t>(std::ranges::find(types, unit.type) - types.begin(), last_kind));
    most_reward_ += kKillReward + unit.most_health + unit.most_shield;
  }
  return true;
}

// A unit that is not there is dead.
void Battle::Refresh(const api::ObservationRaw& seen, std::vector<Fighter>& side) {
  for (Fighter& known : side) {
    const auto unit = std::ranges::find(seen.units(), known.tag, &api::Unit::tag);
    const int kind = known.kind;
    if (unit == seen.units().end()) {
      known.health = 0;
    } else {
      known = FighterOf(*unit);
      known.kind = kind;
    }
  }
}

float Battle::Update(const api::ObservationRaw& seen) {
  const std::vector<Fighter> before = enemies_;
  Refresh(seen, allies_);
  Refresh(seen, enemies_);
  double damage = 0;
  for (size_t i = 0; i < enemies_.size(); ++i) {
    if (!before[i].alive()) continue;
    const Fighter& now = enemies_[i];
    damage += before[i].health + before[i].shield +
              (now.alive() ? -now.health - now.shield : kKillReward);
  }
  // So shields that recharge earn something too. Published returns include that.
  const double reward = std::abs(damage) + (verdict() == Verdict::kWon ? kWinReward : 0);
  return static_cast<float>(reward * kScaledReturn / most_reward_);
}

// A side that has only its medivac left is beaten.
Battle::Verdict Battle::verdict() const {
  const auto fights = [&](const Fighter& unit) { return unit.alive() && !IsMedivac(unit); };
  if (std::ranges::none_of(allies_, fights)) return Verdict::kNotWon;
  const int64_t left = std::ranges::count_if(enemies_, &Fighter::alive);
  return left == 0 || (left == 1 && std::ranges::none_of(enemies_, fights)) ? Verdict::kWon
                                                                            : Verdict::kUndecided;
}

bool Battle::IsMedivac(const Fighter& unit) const {
  return map_.has_medivacs() && unit.kind + 1 == std::ssize(map_.enemy_types);
}

// Old games send a byte for each cell, from the top row down, with 0 for open ground.
bool Battle::IsOpen(double x, double y) const {
  const int64_t width = pathing_.size().x(), height = pathing_.size().y();
  if (!(x > -1 && x < static_cast<double>(width) && y > -1 && y < static_cast<double>(height)))
    return false;
  const auto column = static_cast<int64_t>(x), row = static_cast<int64_t>(y);
  const std::string& cells = pathing_.data();
  if (pathing_.bits_per_pixel() != 1) {
    const int64_t cell = (height - 1 - row) * width + column;
    return cell < std::ssize(cells) && cells[cell] == 0;
  }
  const int64_t cell = row * width + column;
  return cell / 8 < std::ssize(cells) && (cells[cell / 8] >> (7 - cell % 8) & 1) != 0;
}

void Battle::WriteMask(const Fighter& unit, std::span<std::byte> mask) const {
  const auto allow = [&](size_t choice, bool yes) { mask[choice] = static_cast<std::byte>(yes); };
  std::ranges::fill(mask, std::byte{0});
  allow(unit.alive() ? kStopChoice : kDoNothing, true);
  if (!unit.alive()) return;
  for (size_t move = kFirstMove; const auto& [dx, dy] : kCompass)
    allow(move++, IsOpen(unit.x + dx * kStride / 2, unit.y + dy * kStride / 2));
  const bool heals = IsMedivac(unit);
  for (size_t choice = kFirstTarget; const Fighter& target : heals ? allies_ : enemies_) {
    allow(choice++, target.alive() && !(heals && IsMedivac(target)) &&
                        std::hypot(target.x - unit.x, target.y - unit.y) <= kShootingRange);
  }
}

void Battle::WriteCondition(const Fighter& unit, Sc2Race race, float* out) const {
  const auto share = [](double part, double whole) {
    return whole > 0 ? static_cast<float>(part / whole) : 0;
  };
  *out++ = share(unit.health, unit.most_health);
  if (race == Sc2Race::kProtoss) *out++ = share(unit.shield, unit.most_shield);
  if (!map_.enemy_types.empty()) out[unit.kind] = 1;
}

void Battle::Observe(int seat, std::span<float> features, std::span<std::byte> mask) const {
  const Fighter& own = allies_[seat];
  WriteMask(own, mask);
  std::ranges::fill(features, 0.0F);
  if (!own.alive()) return;
  float* out = features.data();
  for (const std::byte allowed : mask.subspan(kFirstMove, kCompass.size()))
    *out++ = static_cast<float>(allowed);
  const auto sight = [&](const Fighter& other, Sc2Race race, float flag) {
    const double dx = (other.x - own.x) / kSightRange, dy = (other.y - own.y) / kSightRange;
    if (const double distance = std::hypot(dx, dy); other.alive() && distance < 1) {
      std::ranges::copy(std::array{flag, static_cast<float>(distance), static_cast<float>(dx),
                                   static_cast<float>(dy)},
                        out);
      WriteCondition(other, race, out + kSightingFeatures);
    }
    out += kSightingFeatures + ConditionFeatures(map_, race);
  };
  for (size_t choice = kFirstTarget; const Fighter& enemy : enemies_)
    sight(enemy, map_.enemy_race, static_cast<float>(mask[choice++]));
  for (const Fighter& ally : allies_) {
    if (&ally != &own) sight(ally, map_.race, 1);
  }
  WriteCondition(own, map_.race, out);
}

void Battle::Command(int seat, int choice, api::RequestAction& request) const {
  const Fighter& unit = allies_[seat];
  if (choice == kDoNothing) return;
  api::ActionRawUnitCommand& command =
      *request.add_actions()->mutable_action_raw()->mutable_unit_command();
  command.add_unit_tags(unit.tag);
  if (choice >= kFirstTarget) {
    command.set_ability_id(IsMedivac(unit) ? kHealAbility : kAttackAbility);
    command.set_target_unit_tag(
        (IsMedivac(unit) ? allies_ : enemies_).at(choice - kFirstTarget).tag);
  } else if (choice >= kFirstMove) {
    const auto [dx, dy] = kCompass[choice - kFirstMove];
    command.set_ability_id(kMoveAbility);
    command.mutable_target_world_space_pos()->set_x(static_cast<float>(unit.x + dx * kStride));
    command.mutable_target_world_space_pos()->set_y(static_cast<float>(unit.y + dy * kStride));
  } else {
    command.set_ability_id(kStopAbility);
  }
}

std::vector<uint64_t> Battle::LivingTags() const {
  std::vector<uint64_t> tags;
  for (const std::vector<Fighter>* side : {&allies_, &enemies_}) {
    for (const Fighter& unit : *side) {
      if (unit.alive()) tags.push_back(unit.tag);
    }
  }
  return tags;
}

}  // namespace springbok::sc2
