#include "sc2/features.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

namespace springbok::sc2 {
namespace {

constexpr float kFar = 1e12F;
constexpr float kArrivedCells = 1.25F;
constexpr float kHalfNearCells = 4;

// Clamps a value, so that nothing that the game reports can make a feature infinite or NaN.
float Within(float value, float least, float most) {
  return value >= least ? std::min(value, most) : least;
}
float Share(float part, float whole) { return whole > 0 ? Within(part / whole, 0, 1) : 0; }
float Scale(double count) { return static_cast<float>(std::log1p(std::max(count, 0.0)) / 8); }
Position PositionOf(const api::Point& point) {
  return {Within(point.x(), 0, 1024), Within(point.y(), 0, 1024)};
}

bool OneOf(uint32_t id, std::initializer_list<uint32_t> ids) {
  return std::ranges::count(ids, id) > 0;
}

std::vector<const api::Unit*> Choose(const api::ObservationRaw& raw, int rows) {
  constexpr std::array<int, 5> kRankOfAlliance = {3, 0, 2, 3, 1};
  std::vector<std::tuple<int, uint64_t, const api::Unit*>> ranked;
  ranked.reserve(raw.units_size());
  for (const api::Unit& unit : raw.units()) {
    // Placeholders and radar blips have no tag, and cannot be named in a command.
    if (unit.tag() != 0) ranked.emplace_back(kRankOfAlliance[unit.alliance()], unit.tag(), &unit);
  }
  std::ranges::sort(ranked);
  std::vector<const api::Unit*> units(std::min<size_t>(ranked.size(), rows));
  for (size_t i = 0; i < units.size(); ++i) units[i] = std::get<2>(ranked[i]);
  return units;
}

Entity EntityOf(const api::Unit& unit, const Area& area) {
  Entity entity = {.tag = unit.tag(),
                   .type = unit.unit_type(),
                   .alliance = unit.alliance(),
                   .position = PositionOf(unit.pos()),
                   .visible = unit.display_type() == api::Visible,
                   .finished = unit.build_progress() >= 1 || !unit.has_build_progress(),
                   .has_minerals = unit.mineral_contents() > 0,
                   .has_gas = unit.vespene_contents() > 0,
                   .orders = unit.orders_size()};
  auto& out = entity.features;
  out[kType] = entity.type > 0 && entity.type < kUnitTypes ? entity.type : kUnitTypes - 1;
  out[kX] = Within(2 * (entity.position.x - area.x0) / (area.x1 - area.x0) - 1, -2, 2);
  out[kY] = Within(2 * (entity.position.y - area.y0) / (area.y1 - area.y0) - 1, -2, 2);
  out[kIsOwn] = entity.alliance == api::Self;
  out[kIsEnemy] = entity.alliance == api::Enemy;
  out[kIsNeutral] = entity.alliance == api::Neutral;
  out[kIsUnseen] = !entity.visible;
  out[kHealth] = Share(unit.health(), unit.health_max());
  out[kShield] = Share(unit.shield(), unit.shield_max());
  out[kEnergy] = Share(unit.energy(), unit.energy_max());
  out[kCooldown] = Within(unit.weapon_cooldown() / 16, 0, 2);
  out[kBuildProgress] = Within(unit.build_progress(), 0, 1);
  out[kResources] = Scale(1.0 * unit.mineral_contents() + unit.vespene_contents());
  out[kIsFlying] = unit.is_flying();
  out[kIsFree] = entity.alliance == api::Self && entity.orders == 0 && !IsStructure(entity.type);
  out[kOrders] = Within(entity.orders / 5.0F, 0, 1);
  const uint32_t ability = entity.orders > 0 ? unit.orders(0).ability_id() : 0;
  out[kIsMoving] = OneOf(ability, {16, 3794});
  out[kIsAttacking] = OneOf(ability, {23, 3674});
  out[kIsHarvesting] = OneOf(ability, {295, 296, 298, 299, 1183, 1184, 3666, 3667});
  return entity;
}

std::optional<Position> GoalOf(const api::Unit& unit, const std::vector<Entity>& entities) {
  if (unit.orders().empty()) return std::nullopt;
  const api::UnitOrder& order = unit.orders(0);
  if (order.has_target_world_space_pos()) return PositionOf(order.target_world_space_pos());
  const auto target = std::ranges::find(entities, order.target_unit_tag(), &Entity::tag);
  return target == entities.end() ? std::nullopt : std::optional(target->position);
}

// For each entity, the squared distance to the nearest of some points.
class Distances {
 public:
  explicit Distances(const std::vector<Entity>& entities) {
    for (const Entity& entity : entities) {
      x_.push_back(entity.position.x);
      y_.push_back(entity.position.y);
    }
    for (std::vector<float>& least : least_) least.assign(entities.size(), kFar);
  }

  // Entity `source` is not measured against its own point.
  void Add(Feature feature, Position point, size_t source) {
    std::vector<float>& least = least_[feature - kNearOwn];
    const float own = least[source];
    for (size_t i = 0; i < least.size(); ++i) {
      const float dx = x_[i] - point.x;
      const float dy = y_[i] - point.y;
      least[i] = std::min(least[i], dx * dx + dy * dy);
    }
    least[source] = own;
  }

  float Cells(Feature feature, size_t i) const { return std::sqrt(least_[feature - kNearOwn][i]); }

 private:
  std::vector<float> x_;
  std::vector<float> y_;
  std::array<std::vector<float>, kFeatures - kNearOwn> least_;
};

// Adds features that relate each entity to the others. The model's pooling over entities could not
// work those out.
void Relate(std::span<const api::Unit* const> units, std::vector<Entity>& entities) {
  Distances distances(entities);
  for (size_t i = 0; i < entities.size(); ++i) {
    auto& out = entities[i].features;
    const Position here = entities[i].position;
    if (const std::optional<Position> goal = GoalOf(*units[i], entities)) {
      const float dx = goal->x - here.x;
      const float dy = goal->y - here.y;
      out[kToGoalX] = Within(dx / 8, -1, 1);
      out[kToGoalY] = Within(dy / 8, -1, 1);
      out[kIsFree] = out[kIsMoving] > 0 && std::hypot(dx, dy) < kArrivedCells;
      distances.Add(kIsGoal, *goal, i);
    }
    if (out[kIsOwn] > 0) distances.Add(kNearOwn, here, i);
    if (out[kIsFree] > 0) distances.Add(kNearFree, here, i);
    if (out[kIsEnemy] > 0) distances.Add(kNearEnemy, here, i);
    if (out[kIsNeutral] > 0) distances.Add(kNearNeutral, here, i);
  }
  for (size_t i = 0; i < entities.size(); ++i) {
    auto& out = entities[i].features;
    for (const Feature near : {kNearOwn, kNearFree, kNearEnemy, kNearNeutral}) {
      const float cells = distances.Cells(near, i);
      out[near] = cells < 1e4F ? kHalfNearCells / (kHalfNearCells + cells) : 0;
    }
    out[kIsGoal] = distances.Cells(kIsGoal, i) < 1;
  }
}

}  // namespace

Area PlayArea(const Scenario& scenario, const api::ResponseGameInfo& info) {
  const api::RectangleI& playable = info.start_raw().playable_area();
  Area area = {static_cast<float>(playable.p0().x()), static_cast<float>(playable.p0().y()),
               static_cast<float>(playable.p1().x()), static_cast<float>(playable.p1().y())};
  if (area.x1 <= area.x0 || area.y1 <= area.y0) {
    const api::Size2DI& size = info.start_raw().map_size();
    area = {0, 0, std::max<float>(size.x(), 1), std::max<float>(size.y(), 1)};
  }
  return scenario.area && area.size() > 1.5F * scenario.area->size() ? *scenario.area : area;
}

void ReadScene(const api::Observation& observation, int rows, float elapsed, Scene& scene) {
  const std::vector<const api::Unit*> units = Choose(observation.raw_data(), rows);
  const auto has_tag = [](const api::Unit& unit) { return unit.tag() != 0; };
  scene.hidden = static_cast<int>(std::ranges::count_if(observation.raw_data().units(), has_tag) -
                                  std::ssize(units));
  scene.entities.clear();
  for (const api::Unit* unit : units) scene.entities.push_back(EntityOf(*unit, scene.area));
  Relate(units, scene.entities);

  const api::PlayerCommon& player = observation.player_common();
  scene.minerals = player.minerals();
  scene.free_supply = int64_t{player.food_cap()} - player.food_used();
  const auto count = [&](api::Alliance alliance) {
    return 2 * Scale(std::ranges::count(scene.entities, alliance, &Entity::alliance));
  };
  scene.globals = {Within(elapsed, 0, 1),
                   Scale(player.minerals()),
                   Scale(player.vespene()),
                   Share(player.food_used(), 200),
                   Share(player.food_cap(), 200),
                   Share(scene.free_supply, 8),
                   Share(player.food_workers(), 80),
                   Share(player.food_army(), 120),
                   count(api::Self),
                   count(api::Enemy),
                   count(api::Neutral)};
}

}  // namespace springbok::sc2
