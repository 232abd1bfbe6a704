// Real replies of the game, from ../shared/sc2/recordings.
#include <nlohmann/json.hpp>

#include <bit>
#include <cmath>

#include "actors/sampler.h"
#include "learner/update/updater.h"
#include "model/policy.h"
#include "sc2/client.h"
#include "sc2/commands.h"
#include "tests/support/checks.h"

namespace springbok::sc2 {
namespace {

using Json = nlohmann::json;

const fs::path kRecordings = SPRINGBOK_SOURCE_DIR "/../shared/sc2/recordings";

Json Summary(const api::ImageData& image) {
  int nonzero = 0;
  for (const uint8_t byte : image.data()) {
    nonzero += image.bits_per_pixel() == 1 ? std::popcount(byte) : byte != 0;
  }
  return {{"width", image.size().x()},
          {"height", image.size().y()},
          {"bits_per_pixel", image.bits_per_pixel()},
          {"bytes", image.data().size()},
          {"nonzero_cells", nonzero}};
}

Json Summary(const api::ResponseGameInfo& info) {
  const api::StartRaw& raw = info.start_raw();
  const Area area = PlayArea(ScenarioOf("ladder", Sc2Race::kTerran), info);
  Json out = {
      {"map_name", info.map_name()},
      {"local_map_path", info.local_map_path()},
      {"map_size", {raw.map_size().x(), raw.map_size().y()}},
      {"playable_area", {{"x0", area.x0}, {"y0", area.y0}, {"x1", area.x1}, {"y1", area.y1}}},
      {"pathing_grid", Summary(raw.pathing_grid())},
      {"placement_grid", Summary(raw.placement_grid())},
      {"terrain_height", Summary(raw.terrain_height())}};
  for (const api::Point2D& point : raw.start_locations())
    out["start_locations"].push_back({point.x(), point.y()});
  for (const api::PlayerInfo& player : info.player_info()) {
    out["players"].push_back({{"player_id", player.player_id()},
                              {"type", api::PlayerType_Name(player.type())},
                              {"race_requested", api::Race_Name(player.race_requested())}});
  }
  return out;
}

Json Summary(const api::ResponseData& data) {
  const api::UnitTypeData& marine = data.units(48);
  return {{"abilities", data.abilities_size()},
          {"units", data.units_size()},
          {"upgrades", data.upgrades_size()},
          {"buffs", data.buffs_size()},
          {"effects", data.effects_size()},
          {"max_unit_id", data.units().rbegin()->unit_id()},
          {"marine",
           {{"unit_id", marine.unit_id()},
            {"name", marine.name()},
            {"mineral_cost", marine.mineral_cost()},
            {"ability_id", marine.ability_id()},
            {"weapon_range", marine.weapons(0).range()}}}};
}

Json Summary(const api::Unit& unit, int index) {
  Json orders = Json::array();
  for (const api::UnitOrder& order : unit.orders()) orders.push_back(order.ability_id());
  return {{"index", index},
          {"tag", unit.tag()},
          {"unit_type", unit.unit_type()},
          {"alliance", api::Alliance_Name(unit.alliance())},
          {"display_type", api::DisplayType_Name(unit.display_type())},
          {"owner", unit.owner()},
          {"x", unit.pos().x()},
          {"y", unit.pos().y()},
          {"z", unit.pos().z()},
          {"has_health", unit.has_health()},
          {"health", unit.health()},
          {"health_max", unit.health_max()},
          {"shield", unit.shield()},
          {"order_ability_ids", orders}};
}

Json Summary(const api::ResponseObservation& reply) {
  const api::Observation& seen = reply.observation();
  const api::PlayerCommon& player = seen.player_common();
  const api::ObservationRaw& raw = seen.raw_data();
  Json out = {
      {"game_loop", seen.game_loop()},
      {"player_id", player.player_id()},
      {"minerals", player.minerals()},
      {"vespene", player.vespene()},
      {"food_used", player.food_used()},
      {"food_cap", player.food_cap()},
      {"food_army", player.food_army()},
      {"food_workers", player.food_workers()},
      {"score", seen.has_score() ? Json(seen.score().score()) : Json()},
      {"score_type",
       seen.has_score() ? Json(api::Score::ScoreType_Name(seen.score().score_type())) : Json()},
      {"player_results", reply.player_result_size()},
      {"actions", reply.actions_size()},
      {"action_errors", reply.action_errors_size()},
      {"dead_units", raw.event().dead_units_size()},
      {"has_feature_layers", seen.has_feature_layer_data()},
      {"unit_count", raw.units_size()},
      {"visibility", Summary(raw.map_state().visibility())},
      {"creep", Summary(raw.map_state().creep())}};
  std::map<std::string, int> sides = {{"Self", 0}, {"Ally", 0}, {"Neutral", 0}, {"Enemy", 0}};
  std::map<std::string, int> displays = {
      {"Visible", 0}, {"Snapshot", 0}, {"Hidden", 0}, {"Placeholder", 0}};
  std::map<std::string, int> own;
  std::vector<Json> first, first_own, first_enemy;
  for (int i = 0; const api::Unit& unit : raw.units()) {
    const Json summary = Summary(unit, i++);
    ++sides[summary["alliance"]];
    ++displays[summary["display_type"]];
    if (unit.alliance() == api::Self) ++own[std::to_string(unit.unit_type())];
    if (first.size() < 5) first.push_back(summary);
    if (first_own.size() < 3 && unit.alliance() == api::Self) first_own.push_back(summary);
    if (first_enemy.size() < 3 && unit.alliance() == api::Enemy) first_enemy.push_back(summary);
  }
  out.update({{"units_by_alliance", sides},
              {"units_by_display_type", displays},
              {"own_units_by_type", own},
              {"first_units", first},
              {"first_own_units", first_own},
              {"first_enemy_units", first_enemy}});
  return out;
}

class RecordingTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!fs::exists(kRecordings)) GTEST_SKIP() << "there is no " << kRecordings;
    expected_ = Json::parse(Must(ReadFile(kRecordings / GetParam() / "expected.json", 1 << 20)));
  }

  const api::Response& Reply(const std::string& kind) {
    const std::string file = expected_["files"][kind]["path"];
    const api::Response* reply =
        parser_.Parse(Must(ReadFile(kRecordings / GetParam() / file, 1 << 20)));
    if (reply == nullptr) throw std::runtime_error(file + " does not parse");
    return *reply;
  }

  Scene SceneOf(const Scenario& scenario) {
    Scene scene = {.area = {0, 0, 184, 184}};
    if (expected_.contains("game_info"))
      scene.area = PlayArea(scenario, Reply("game_info").game_info());
    ReadScene(Reply("observation").observation().observation(), scenario.rows, 0.5, scene);
    return scene;
  }

  const Json& expected() const { return expected_; }

 private:
  Json expected_;
  ReplyParser parser_;
};

TEST_P(RecordingTest, DecodesToWhatIsExpected) {
  const auto differences = [&](const char* kind, const Json& got) {
    return Json::diff(expected()[kind], got).dump();
  };
  EXPECT_EQ(differences("observation", Summary(Reply("observation").observation())), "[]");
  if (!expected().contains("game_info")) return;
  EXPECT_EQ(differences("game_info", Summary(Reply("game_info").game_info())), "[]");
  EXPECT_EQ(differences("data", Summary(Reply("data").data())), "[]");
}

TEST_P(RecordingTest, OwnUnitsComeFirstAndSurviveTooFewRows) {
  const Json& seen = expected()["observation"];
  for (const int rows : {512, 100}) {
    Scenario scenario = ScenarioOf("ladder", Sc2Race::kTerran);
    scenario.rows = rows;
    const Scene scene = SceneOf(scenario);
    ASSERT_EQ(scene.entities.size(), std::min<int>(rows, seen["unit_count"]));
    const int own = seen["units_by_alliance"]["Self"];
    const int enemies = seen["units_by_alliance"]["Enemy"];
    for (int i = 0; const Entity& entity : scene.entities) {
      EXPECT_EQ(entity.features[i < own ? kIsOwn : i < own + enemies ? kIsEnemy : kIsNeutral], 1);
      ++i;
    }
    for (const Json& unit : seen["first_own_units"]) {
      const auto entity =
          std::ranges::find(scene.entities, unit["tag"].get<uint64_t>(), &Entity::tag);
      ASSERT_NE(entity, scene.entities.end());
      const Area& area = scene.area;
      EXPECT_EQ(entity->features[kType], unit["unit_type"]);
      EXPECT_NEAR(area.x0 + (entity->features[kX] + 1) / 2 * (area.x1 - area.x0), unit["x"], 1e-3);
      EXPECT_NEAR(area.y0 + (entity->features[kY] + 1) / 2 * (area.y1 - area.y0), unit["y"], 1e-3);
      EXPECT_EQ(entity->features[kHealth],
                unit["health"].get<float>() / unit["health_max"].get<float>());
    }
  }
}

TEST_P(RecordingTest, PassesThroughTheModelToCommandsThatNameRealUnits) {
  for (const int rows : {512, 100}) {
    Scenario scenario =
        ScenarioOf("ladder", GetParam() == "ProtossLoop849" ? Sc2Race::kProtoss : Sc2Race::kTerran);
    scenario.rows = rows;
    const Scene scene = SceneOf(scenario);
    const Plan plan = Must(MakePlan(SpecOf(scenario), {Architecture::kMlp}));
    const Batch batch(plan.spec, {0, 1});
    std::vector<std::byte*> slots;
    for (int i = 0; i <= kTargetMask; ++i) slots.push_back(batch.Frame(i, 0, 0).data());
    WriteObservation(scenario, scene, slots);
    for (int i = 0; i <= kTargetMask; ++i)
      EXPECT_TRUE(plan.spec.observations[i].Allows(batch.Frame(i, 0, 0)));

    Updater updater(plan, {}, {1, 1});
    updater.Initialize(1);
    LocalPolicy policy(plan, {});
    Must(policy.Load(*updater.Weights()->Pack(), false));
    std::vector<float> logits(plan.spec.logits());
    Must(policy.Evaluate(batch, 0, batch.all_columns(), {}, logits));

    std::map<uint64_t, api::Unit> units;
    for (const api::Unit& unit :
         Reply("observation").observation().observation().raw_data().units())
      units[unit.tag()] = unit;
    std::set<int> abilities;
    Random random(1);
    for (int draw = 0; draw < 300; ++draw) {
      std::array<int32_t, 4> choices = {};
      float log_prob = NAN;
      Must(Sampler(plan.spec).Draw(logits, {&random, 1}, {choices.data(), nullptr, &log_prob}));
      EXPECT_TRUE(std::isfinite(log_prob));
      api::ActionRawUnitCommand command;
      if (!MakeCommand(scenario, scene, choices, command)) continue;
      abilities.insert(command.ability_id());
      for (const uint64_t tag : command.unit_tags()) EXPECT_EQ(units.at(tag).alliance(), api::Self);
      if (command.has_target_unit_tag()) {
        EXPECT_EQ(units.at(command.target_unit_tag()).alliance(),
                  command.ability_id() == 23 ? api::Enemy : api::Neutral);
      } else if (command.has_target_world_space_pos()) {
        EXPECT_THAT(command.target_world_space_pos().y(),
                    testing::AllOf(testing::Gt(scene.area.y0), testing::Lt(scene.area.y1)));
      }
    }
    EXPECT_THAT(abilities, testing::IsSupersetOf({4, 16, 23}));
  }
}

// The game prices a building with what it is made from, and a Zergling as one of a pair.
TEST_P(RecordingTest, OurFunctionsAgreeWithTheGamesData) {
  if (!expected().contains("data")) return;
  const api::ResponseData& data = Reply("data").data();
  EXPECT_LT(data.units_size(), kUnitTypes);
  for (const Sc2Race race : {Sc2Race::kTerran, Sc2Race::kZerg, Sc2Race::kProtoss}) {
    for (const Function& function : ScenarioOf("ladder", race).functions) {
      if (function.ability == 0) continue;
      SCOPED_TRACE(function.name);
      const api::AbilityData::Target target = data.abilities(function.ability).target();
      EXPECT_EQ(target == api::AbilityData::None, function.target == Target::kNone);
      EXPECT_NE(target, function.target == Target::kPoint ? api::AbilityData::Unit
                                                          : api::AbilityData::Point);
      if (function.product == 0) continue;
      const api::UnitTypeData& product = data.units(function.product);
      const bool structure = std::ranges::count(product.attributes(), api::Structure) > 0;
      const int count = product.name() == "Zergling" ? 2 : 1;
      EXPECT_EQ(product.ability_id(), function.ability);
      EXPECT_EQ(IsStructure(function.product), structure);
      EXPECT_EQ(count * product.mineral_cost() - (structure && race == Sc2Race::kZerg ? 50 : 0),
                function.minerals);
      EXPECT_EQ(count * product.food_required(), function.supply);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RecordingTest,
                         testing::Values("AbyssalReefLE", "BabylonAIE", "BattleontheBoardwalkLE",
                                         "BelShirVestigeLE", "Equilibrium513AIE", "IceandChromeLE",
                                         "ProtossLoop849"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace springbok::sc2
