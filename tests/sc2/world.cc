#include "tests/sc2/world.h"

#include <cmath>
#include <utility>

#include "tests/sc2/rules.h"

namespace stand_in {
namespace {

constexpr int kMove = 16, kAttack = 23, kGather = 295, kStop = 4, kHeal = 386;
constexpr uint32_t kFirstOwnType = 1970;
constexpr int kSide = 64;

int Specific(int ability) {
  constexpr std::array<std::pair<int, int>, 5> kGeneral = {
      {{1, kMove}, {3794, kMove}, {3674, kAttack}, {3666, kGather}, {3665, kStop}}};
  const auto found = std::ranges::find(kGeneral, ability, &std::pair<int, int>::first);
  return found == kGeneral.end() ? ability : found->second;
}

template <typename A, typename B>
float Between(const A& a, const B& b) {
  return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

// Returns whether the unit is within `reach` of the goal.
template <typename Unit, typename Goal>
bool Approach(Unit& unit, const Goal& goal, float reach) {
  const float distance = Between(unit, goal);
  if (distance <= reach) return true;
  const float share = std::min(unit.kind->speed / 16 / distance, 1.0F);
  unit.x += share * (goal.x - unit.x);
  unit.y += share * (goal.y - unit.y);
  return false;
}

api::Alliance SideOf(int player) { return player == 1 ? api::Self : api::Enemy; }

void Fill(api::ImageData& image, int bits, char value) {
  image.set_bits_per_pixel(bits);
  image.mutable_size()->set_x(kSide);
  image.mutable_size()->set_y(kSide);
  image.mutable_data()->assign(kSide * kSide * bits / 8, value);
}

}  // namespace

bool World::HasMap(const std::string& name) {
  return std::ranges::count(kScripts, name, &Script::name) > 0;
}

World::World(const std::string& map, Rival rival, uint32_t seed)
    : script_(&*std::ranges::find(kScripts, map, &Script::name)), rival_(rival), random_(seed) {
  Restart();
}

void World::Restart() {
  units_.clear();
  loop_ = score_ = 0;
  result_.reset();
  if (script_->is_smac()) {
    PlaceArmy(api::Self);
    return PlaceArmy(api::Enemy);
  }
  const auto [x0, y0, x1, y1] = script_->area;
  const bool fight = script_->zerglings + script_->roaches > 0;
  Scatter(kMarine, api::Self, script_->marines, x0, fight ? x0 + 3 : x1);
  if (script_->loops > 0 || rival_ == Rival::kBot) SpawnEnemies();
  if (rival_ == Rival::kAgent) Scatter(kMarine, api::Enemy, script_->marines, x1 - 3, x1);
  if (script_->prize == kBeacon) Scatter(kBeacon, api::Neutral, 1, x0 + 1, x1 - 1);
  if (script_->prize == kShard) Scatter(kShard, api::Neutral, 20, x0 + 1, x1 - 1);
  minerals_ = script_->marines == 0 ? 50 : 0;
  if (script_->marines == 0) {
    Spawn(kCommandCenter, api::Self, x0 + 9, y0 + 9);
    Scatter(kScv, api::Self, 12, x0 + 4, x0 + 6);
    Scatter(kField, api::Neutral, 8, x0 + 1, x0 + 3);
    Scatter(kGeyser, api::Neutral, script_->prize == kGeyser ? 2 : 0, x0 + 4, x0 + 8);
  }
  if (script_->loops == 0 && rival_ == Rival::kNone) result_ = api::Victory;
}

World::Unit& World::Spawn(uint32_t type, api::Alliance side, float x, float y) {
  return units_.emplace_back(Unit{(uint64_t{1} << 32) + (++tags_ << 18) + 1, &KindOf(type), side, x,
                                  y, KindOf(type).health});
}

void World::Scatter(uint32_t type, api::Alliance side, int count, float x0, float x1) {
  using Uniform = std::uniform_real_distribution<float>;
  for (int i = 0; i < count; ++i) {
    const float x = Uniform(x0, x1)(random_);
    Spawn(type, side, x, Uniform(script_->area[1] + 1, script_->area[3] - 1)(random_));
  }
}

void World::SpawnEnemies() {
  const float edge = script_->area[2];
  Scatter(kZergling, api::Enemy, script_->zerglings, edge - 3, edge);
  Scatter(kRoach, api::Enemy, script_->roaches, edge - 3, edge);
  Scatter(kBaneling, api::Enemy, script_->banelings, edge - 3, edge);
}

// In a column, from the top down, which is not the order in which SMAC numbers them.
void World::PlaceArmy(api::Alliance side) {
  float y = static_cast<float>(script_->area[3]) - 3.25F;
  for (uint32_t own_type = kFirstOwnType; const auto& [type, count] : script_->army) {
    for (int i = 0; i < count; ++i, y -= 1) {
      Unit& unit = Spawn(type, side, side == api::Self ? 25.5F : 39.5F, y);
      unit.shield = unit.kind->shield;
      if (side == api::Self) unit.own_type = own_type;
    }
    ++own_type;
  }
}

void World::Kill(uint64_t tag) {
  if (Unit* unit = Find(tag)) unit->health = 0;
}

World::Unit* World::Find(uint64_t tag) {
  const auto found = std::ranges::find(units_, tag, &Unit::tag);
  return found == units_.end() ? nullptr : &*found;
}

int World::Count(api::Alliance side, uint32_t type) const {
  return std::ranges::count_if(units_, [&](const Unit& unit) {
    return unit.side == side && unit.progress >= 1 && (type == 0 || unit.kind->type == type);
  });
}

int World::Supply(bool used) const {
  int total = 0;
  for (const Unit& unit : units_) {
    if (unit.side != api::Self || unit.progress < 1) continue;
    total += std::max(used ? -unit.kind->supply : unit.kind->supply, 0);
    if (used && unit.kind->speed == 0) total += static_cast<int>(unit.orders.size());
  }
  return total;
}

api::ActionResult World::Command(const api::ActionRawUnitCommand& command, int player) {
  const Order order = {Specific(command.ability_id()), command.target_world_space_pos().x(),
                       command.target_world_space_pos().y(), command.target_unit_tag()};
  const Unit* target = Find(order.target);
  const bool aimed = command.has_target_world_space_pos() || target != nullptr;
  api::ActionResult result = api::Error;
  for (const uint64_t tag : command.unit_tags()) {
    Unit* unit = Find(tag);
    if (unit == nullptr || unit->side != SideOf(player)) return api::YouCantControlThatUnit;
    if (const auto product = std::ranges::find(kKinds, order.ability, &Kind::ability);
        product != kKinds.end()) {
      if (aimed != (product->speed == 0)) return api::Error;
      return Produce(*unit, *product, order);
    }
    const bool mines = unit->kind->type == kScv && target != nullptr &&
                       (target->kind->type == kField || target->kind->type == kRefinery);
    const bool heals = unit->kind->type == kMedivac && target && target->side == unit->side;
    const bool known = order.ability == kGather ? mines
                       : order.ability == kHeal ? heals
                       : order.ability == kStop
                           ? !aimed
                           : aimed && (order.ability == kMove || order.ability == kAttack);
    if (!known || unit->kind->speed == 0) return api::NotSupported;
    unit->orders.assign(order.ability == kStop ? 0 : 1, order);
    result = api::Success;
  }
  return result;
}

api::ActionResult World::Produce(Unit& unit, const Kind& product, const Order& order) {
  const Unit* site = Find(order.target);
  if (unit.kind->type != product.maker || unit.progress < 1 || unit.orders.size() >= 5 ||
      (product.type == kRefinery) != (site != nullptr && site->kind->type == kGeyser) ||
      (product.type == kBarracks && Count(api::Self, kDepot) == 0)) {
    return api::NotSupported;
  }
  if (minerals_ < product.cost) return api::NotEnoughMinerals;
  if (product.supply < 0 && Supply(true) >= Supply(false)) return api::NotEnoughFood;
  const auto in_the_way = [&](const Unit& other) {
    return other.side == api::Self && other.kind->speed == 0 && Between(other, order) < 2;
  };
  if (product.speed == 0 && site == nullptr && std::ranges::any_of(units_, in_the_way)) {
    api::ActionError& error = errors_.emplace_back();
    error.set_unit_tag(unit.tag);
    error.set_ability_id(order.ability);
    error.set_result(api::CantBuildLocationInvalid);
    return api::Success;
  }
  minerals_ -= product.cost;
  if (product.speed > 0) {
    unit.orders.push_back(order);
  } else {
    Spawn(product.type, api::Self, site ? site->x : order.x, site ? site->y : order.y).progress = 0;
  }
  return api::Success;
}

// Returns whether there was anything to fight.
bool World::Fight(Unit& unit, uint64_t target, float sight) {
  if (unit.kind->damage == 0) return false;
  Unit* victim = Find(target);
  for (Unit& other : units_) {
    if (target != 0 || other.side == unit.side || other.side == api::Neutral) continue;
    if (const float distance = Between(unit, other); distance < sight) {
      victim = &other;
      sight = distance;
    }
  }
  if (victim != nullptr && Approach(unit, *victim, unit.kind->range) && unit.cooldown == 0) {
    const float absorbed = std::min(victim->shield, unit.kind->damage);
    victim->shield -= absorbed;
    victim->health -= unit.kind->damage - absorbed;
    unit.cooldown = unit.kind->cooldown;
  }
  return victim != nullptr;
}

void World::Act(Unit& unit) {
  unit.cooldown = std::max(unit.cooldown - 1, 0);
  if (unit.progress < 1) unit.progress = std::min(unit.progress + 1.0F / unit.kind->loops, 1.0F);
  unit.shield = std::min(unit.shield + 0.125F, unit.kind->shield);
  if (unit.orders.empty()) {
    if (unit.own_type == 0)
      Fight(unit, 0, unit.side == api::Enemy && rival_ == Rival::kBot ? 100 : 6);
    return;
  }
  Order& order = unit.orders.front();
  Unit* target = Find(order.target);
  bool done = order.target != 0 && target == nullptr;
  if (order.ability == kGather) {
    if (!done && Approach(unit, *target, 1.5) && ++order.spent % 90 == 0) {
      minerals_ += 5;
      score_ += script_->prize == kGeyser ? 5 : 0;
    }
  } else if (order.ability == kHeal) {
    if (!done && Approach(unit, *target, unit.kind->range) && target->health > 0)
      target->health = std::min(target->health + 0.5F, target->kind->health);
  } else if (unit.kind->speed == 0) {
    const Kind& product = *std::ranges::find(kKinds, order.ability, &Kind::ability);
    done = ++order.spent >= product.loops;
    if (done) Spawn(product.type, api::Self, unit.x + 3, unit.y);
    score_ += done && product.type == kMarine;
  } else if (!done && !(order.ability == kAttack && Fight(unit, order.target, 6))) {
    done = target ? Approach(unit, *target, 0.5) : Approach(unit, order, 0.01);
  }
  if (done) unit.orders.pop_front();
}

void World::Collect() {
  for (Unit& prize : units_) {
    if (prize.kind->type != kBeacon && prize.kind->type != kShard) continue;
    const float reach = prize.kind->type == kBeacon ? 1.25 : 1;
    if (std::ranges::any_of(
            std::ranges::subrange(units_.begin(), units_.begin() + script_->marines),
            [&](const Unit& marine) { return Between(marine, prize) < reach; })) {
      prize.health = 0;
      ++score_;
    }
  }
}

void World::Bury() {
  const size_t buried = std::erase_if(units_, [&](const Unit& unit) {
    if (unit.health > 0) return false;
    dead_.push_back(unit.tag);
    score_ += unit.side == api::Enemy ? script_->kill_score : unit.side == api::Self ? -1 : 0;
    return true;
  });
  if (script_->is_smac()) {
    // SMAC waits for the units, as they do not all come at once.
    if (buried > 0 && units_.empty()) emptied_at_ = loop_;
    if (emptied_at_ > 0 && loop_ == emptied_at_ + 1) PlaceArmy(api::Self);
    if (emptied_at_ > 0 && loop_ == emptied_at_ + 3) PlaceArmy(api::Enemy);
    return;
  }
  if (buried == 0) return;
  const auto [x0, y0, x1, y1] = script_->area;
  if (Count(api::Self) == 0) return End(api::Defeat);
  if (script_->prize == kShard && Count(api::Neutral) == 0) {
    Scatter(kShard, api::Neutral, 20, x0 + 1, x1 - 1);
  }
  while (script_->prize == kBeacon && Count(api::Neutral) == 0) {
    Scatter(kBeacon, api::Neutral, 1, x0 + 1, x1 - 1);
    if (Between(units_.front(), units_.back()) < 5) units_.pop_back();
  }
  if (script_->prize != 0 || Count(api::Enemy) > 0) return;
  if (script_->loops == 0) return End(api::Victory);
  SpawnEnemies();
  Scatter(kMarine, api::Self, script_->reinforcements, x0, x0 + 3);
}

void World::Tick() {
  // Acting may add units, which wait for the next loop.
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (size_t i = 0, count = units_.size(); i < count; ++i) {
    if (units_[i].side != api::Neutral) Act(units_[i]);
  }
  Collect();
  Bury();
  if (++loop_ == script_->loops && !result_) End(api::Tie);
}

void World::Describe(api::ResponseData& data) {
  for (const Kind& kind : kKinds) {
    api::UnitTypeData& unit = *data.add_units();
    unit.set_unit_id(kind.type);
    unit.set_name(kind.name);
    unit.set_available(true);
    unit.set_ability_id(kind.ability);
    unit.set_mineral_cost(kind.cost);
    unit.set_movement_speed(kind.speed);
    if (kind.speed == 0 && kind.cost > 0) unit.add_attributes(api::Structure);
  }
  for (const int ability : {1, kMove, kAttack, kGather, kStop, 3794, 3674, 3666, 3665}) {
    data.add_abilities()->set_ability_id(ability);
    api::AbilityData& last = *data.mutable_abilities()->rbegin();
    last.set_available(true);
    last.set_target(Specific(ability) == kStop ? api::AbilityData::None
                                               : api::AbilityData::PointOrUnit);
  }
}

void World::Describe(api::ResponseGameInfo& info) const {
  info.set_map_name(std::string(script_->name));
  for (int id = 1; id <= (rival_ == Rival::kNone ? 1 : 2); ++id) {
    api::PlayerInfo& player = *info.add_player_info();
    player.set_player_id(id);
    const bool bot = id == 2 && rival_ == Rival::kBot;
    player.set_type(bot ? api::Computer : api::Participant);
    player.set_race_requested(bot ? api::Zerg : api::Terran);
  }
  api::StartRaw& raw = *info.mutable_start_raw();
  raw.mutable_map_size()->set_x(kSide);
  raw.mutable_map_size()->set_y(kSide);
  raw.mutable_playable_area()->mutable_p0()->set_x(script_->area[0]);
  raw.mutable_playable_area()->mutable_p0()->set_y(script_->area[1]);
  raw.mutable_playable_area()->mutable_p1()->set_x(script_->area[2]);
  raw.mutable_playable_area()->mutable_p1()->set_y(script_->area[3]);
  Fill(*raw.mutable_pathing_grid(), 1, '\xff');
  // A wall at x = 23, from y = 28 up. Rows go upwards, and a byte's first cell is its highest bit.
  for (int y = 28; script_->is_smac() && y < kSide; ++y)
    (*raw.mutable_pathing_grid()->mutable_data())[(y * kSide + 23) / 8] = '\xfe';
  Fill(*raw.mutable_placement_grid(), 1, '\xff');
  Fill(*raw.mutable_terrain_height(), 8, 127);
}

void World::Observe(api::Observation& observation, int player) {
  const bool melee = script_->loops == 0;
  observation.set_game_loop(loop_);
  observation.mutable_score()->set_score_type(melee ? api::Score::Melee : api::Score::Curriculum);
  observation.mutable_score()->set_score(score_ + (melee ? 1050 : 0));
  api::PlayerCommon& common = *observation.mutable_player_common();
  common.set_player_id(player);
  common.set_minerals(minerals_);
  common.set_food_used(Supply(true));
  common.set_food_cap(Supply(false));
  api::ObservationRaw& raw = *observation.mutable_raw_data();
  Fill(*raw.mutable_map_state()->mutable_visibility(), 8, 2);
  Fill(*raw.mutable_map_state()->mutable_creep(), 1, 0);
  for (const uint64_t tag : std::exchange(dead_, {})) raw.mutable_event()->add_dead_units(tag);
  // A unit's place in the list is no identity.
  for (size_t i = 0; i < units_.size(); ++i) {
    const Unit& unit = units_[(i + loop_ / 8) % units_.size()];
    api::Unit& out = *raw.add_units();
    out.set_display_type(api::Visible);
    const bool own = unit.side == SideOf(player);
    out.set_alliance(own ? api::Self : unit.side == api::Neutral ? api::Neutral : api::Enemy);
    out.set_tag(unit.tag);
    out.set_unit_type(unit.own_type > 0 ? unit.own_type : unit.kind->type);
    out.set_owner(unit.side == api::Self ? 1 : unit.side == api::Enemy ? 2 : 16);
    out.mutable_pos()->set_x(unit.x);
    out.mutable_pos()->set_y(unit.y);
    out.set_build_progress(unit.progress);
    out.set_health(unit.health);
    out.set_health_max(unit.kind->health);
    out.set_shield(unit.shield);
    out.set_shield_max(unit.kind->shield);
    if (unit.kind->type == kField) out.set_mineral_contents(1500);
    if (unit.kind->type == kGeyser || unit.kind->type == kRefinery) out.set_vespene_contents(2250);
    if (!own) continue;
    out.set_weapon_cooldown(unit.cooldown);
    for (const Order& order : unit.orders) {
      api::UnitOrder& shown = *out.add_orders();
      shown.set_ability_id(order.ability);
      if (order.target != 0) shown.set_target_unit_tag(order.target);
      if (order.target != 0 || unit.kind->speed == 0) continue;
      shown.mutable_target_world_space_pos()->set_x(order.x);
      shown.mutable_target_world_space_pos()->set_y(order.y);
    }
  }
}

}  // namespace stand_in
