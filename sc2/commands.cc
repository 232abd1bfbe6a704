#include "sc2/commands.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <tuple>

namespace springbok::sc2 {
namespace {

bool TakesUnit(const Function& function) {
  return function.target != Target::kNone && function.target != Target::kPoint;
}

bool CanDo(const Function& function, const Entity& entity) {
  return entity.alliance == api::Self && entity.finished &&
         (function.actor == 0 ? !IsStructure(entity.type) : entity.type == function.actor);
}

bool CanBeTarget(const Function& function, const Entity& entity) {
  switch (function.target) {
    case Target::kEnemy:
      return entity.alliance == api::Enemy && entity.visible;
    case Target::kResource:
      return entity.has_minerals ||
             (entity.has_gas && entity.alliance == api::Self && entity.finished);
    case Target::kGeyser:
      return entity.has_gas && entity.alliance == api::Neutral;
    default:
      return false;
  }
}

bool IsPossible(const Function& function, const Scene& scene) {
  const auto any = [&](const auto& test) { return std::ranges::any_of(scene.entities, test); };
  return scene.minerals >= function.minerals &&
         (function.supply == 0 || scene.free_supply >= function.supply) &&
         any([&](const Entity& entity) { return CanDo(function, entity); }) &&
         (!TakesUnit(function) ||
          any([&](const Entity& entity) { return CanBeTarget(function, entity); })) &&
         (function.needs == 0 ||
          any([&](const Entity& entity) { return CanDo({.actor = function.needs}, entity); }));
}

template <typename Test>
std::vector<int> FunctionsThat(const Scenario& scenario, const Test& test) {
  std::vector<int> indices;
  for (int i = 1; i < std::ssize(scenario.functions); ++i) {
    if (test(scenario.functions[i])) indices.push_back(i);
  }
  return indices;
}

Position CentreOf(int cell, const Area& area) {
  const std::div_t place = std::div(cell, kGrid);
  return {area.x0 + (place.rem + 0.5F) / kGrid * (area.x1 - area.x0),
          area.y0 + (place.quot + 0.5F) / kGrid * (area.y1 - area.y0)};
}

// Gives the command to the units that can do the function. Building or training takes only one: the
// nearest to the site, or else the least busy.
void AddSubjects(const Function& function, const Scene& scene, std::optional<Position> site,
                 api::ActionRawUnitCommand& command) {
  std::vector<std::tuple<float, uint64_t>> able;
  for (const Entity& entity : scene.entities) {
    if (!CanDo(function, entity)) continue;
    able.emplace_back(
        site ? std::hypot(entity.position.x - site->x, entity.position.y - site->y) : entity.orders,
        entity.tag);
  }
  if (function.product != 0 && !able.empty()) able = {std::ranges::min(able)};
  for (const auto& [cost, tag] : able) command.add_unit_tags(tag);
}

}  // namespace

Spec SpecOf(const Scenario& scenario) {
  const int rows = scenario.rows;
  const int functions = static_cast<int>(scenario.functions.size());
  const auto takes_point = [](const Function& f) { return f.target == Target::kPoint; };
  Spec spec = {{{"units", ObservationKind::kEntities, {rows, kFeatures}, 1, kUnitTypes},
                {"globals", ObservationKind::kVector, {kGlobals}},
                {"functions", ObservationKind::kMask, {functions}},
                {"subjects", ObservationKind::kMask, {rows + 1}}},
               {{.name = "function", .size = functions, .mask = "functions"},
                {.name = "subject",
                 .size = rows + 1,
                 .mask = "subjects",
                 .used_with = FunctionsThat(scenario, [](const Function&) { return true; }),
                 .table = "units"},
                {.name = "point",
                 .size = kGrid * kGrid,
                 .used_with = FunctionsThat(scenario, takes_point),
                 .table = "units",
                 .grid = kGrid}}};
  if (const std::vector<int> targeted = FunctionsThat(scenario, TakesUnit); !targeted.empty()) {
    spec.observations.push_back({"targets", ObservationKind::kMask, {rows}});
    spec.heads.push_back({.name = "target",
                          .size = rows,
                          .mask = "targets",
                          .used_with = targeted,
                          .table = "units"});
  }
  return spec;
}

void WriteObservation(const Scenario& scenario, const Scene& scene, ObservationView out) {
  if (out.empty()) return;
  constexpr size_t kRowBytes = kFeatures * sizeof(float);
  constexpr std::byte kYes{1};
  const size_t used = scene.entities.size();
  for (size_t i = 0; i < used; ++i) {
    std::memcpy(out[kUnitsTensor] + i * kRowBytes, scene.entities[i].features.data(), kRowBytes);
  }
  std::memset(out[kUnitsTensor] + used * kRowBytes, 0, (scenario.rows - used) * kRowBytes);
  std::memcpy(out[kGlobalsTensor], scene.globals.data(), sizeof scene.globals);

  std::memset(out[kFunctionMask], 0, scenario.functions.size());
  std::memset(out[kSubjectMask], 0, scenario.rows);
  if (out.size() > kTargetMask) std::memset(out[kTargetMask], 0, scenario.rows);
  out[kFunctionMask][0] = out[kSubjectMask][scenario.rows] = kYes;
  for (size_t f = 1; f < scenario.functions.size(); ++f) {
    const Function& function = scenario.functions[f];
    if (!IsPossible(function, scene)) continue;
    out[kFunctionMask][f] = kYes;
    for (size_t i = 0; i < used; ++i) {
      if (CanDo(function, scene.entities[i])) out[kSubjectMask][i] = kYes;
      if (CanBeTarget(function, scene.entities[i])) out[kTargetMask][i] = kYes;
    }
  }
}

bool MakeCommand(const Scenario& scenario, const Scene& scene, std::span<const int32_t> choices,
                 api::ActionRawUnitCommand& command) {
  const Function& function = scenario.functions[choices[kFunctionHead]];
  if (function.ability == 0) return false;
  const auto row = [&](Head head) {
    return choices[head] < std::ssize(scene.entities) ? &scene.entities[choices[head]] : nullptr;
  };
  command.Clear();
  command.set_ability_id(function.ability);
  std::optional<Position> site;
  if (function.target == Target::kPoint) {
    site = CentreOf(choices[kPointHead], scene.area);
    command.mutable_target_world_space_pos()->set_x(site->x);
    command.mutable_target_world_space_pos()->set_y(site->y);
  } else if (TakesUnit(function)) {
    const Entity* target = row(kTargetHead);
    if (target == nullptr || !CanBeTarget(function, *target)) return false;
    site = target->position;
    command.set_target_unit_tag(target->tag);
  }
  if (choices[kSubjectHead] == scenario.rows) {
    AddSubjects(function, scene, site, command);
  } else if (const Entity* subject = row(kSubjectHead); subject && CanDo(function, *subject)) {
    command.add_unit_tags(subject->tag);
  }
  return !command.unit_tags().empty();
}

}  // namespace springbok::sc2
