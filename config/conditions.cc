#include "config/conditions.h"

#include <algorithm>
#include <map>

#include "config/wording.h"
#include "sc2/scenarios.h"

namespace springbok {
namespace {

bool HasToyTask(const RunFacts& facts, const std::string& game) {
  return facts.family() == Family::kToy &&
         std::ranges::count(facts.levels(), game, &Level::game) > 0;
}

bool IsGeneralMap(const Level& level) {
  return level.family == Family::kSc2 && sc2::ScenarioOf(level.game, Sc2Race::kTerran).general;
}

bool UsesMlp(RunFacts& facts) {
  return facts.Get(&Settings::model).architecture == Architecture::kMlp;
}

}  // namespace

Condition Either(Condition first, Condition second) {
  std::string words = first.words + " or " + second.words;
  return {std::move(words), [a = std::move(first), b = std::move(second)](RunFacts& facts) {
            return a.Holds(facts) || b.Holds(facts);
          }};
}

Condition On(const std::vector<Family>& families) {
  static const std::map<Family, std::string> kNames = {
      {Family::kAtari, "Atari"},   {Family::kDmlab, "DeepMind Lab"}, {Family::kSc2, "StarCraft II"},
      {Family::kToy, "toy tasks"}, {Family::kGym, "Gymnasium"},      {Family::kPlugin, "plug-ins"}};
  std::vector<std::string> names;
  names.reserve(families.size());
  for (const Family family : families) names.push_back(kNames.at(family));
  return {JoinWithAnd(names),
          [=](RunFacts& facts) { return std::ranges::count(families, facts.family()) > 0; }};
}

Condition SeveralLevels() {
  return {"several levels", [](RunFacts& facts) { return facts.levels().size() > 1; }};
}

Condition SeveralAtariGames() {
  return {"several games", [](RunFacts& facts) {
            return facts.family() == Family::kAtari && facts.levels().size() > 1;
          }};
}

Condition IdAsksForStickyActions() {
  return {"ids ending in -v5 or -v0",
          [](RunFacts& facts) { return facts.levels()[0].sticky_actions; }};
}

Condition IdHasFrameSkip() {
  return {"an id with a frame skip of its own, such as Pong-v4",
          [](RunFacts& facts) { return std::ranges::any_of(facts.levels(), &Level::frame_skip); }};
}

Condition NoFrameSkipFromId() {
  return {"--noframe_skip_from_id, as this id has a frame skip of its own", [](RunFacts& facts) {
            return !IdHasFrameSkip().Holds(facts) || !facts.Get(&Settings::frame_skip_from_id);
          }};
}

Condition ImageIsResizable() {
  return {"catch among the toy tasks", [](RunFacts& facts) {
            return facts.family() != Family::kToy || HasToyTask(facts, "catch");
          }};
}

Condition MayHaveContinuousActions() {
  return {"continuous actions", [](RunFacts& facts) {
            return OnUsersLevels().Holds(facts) || HasToyTask(facts, "reach");
          }};
}

Condition NoMiniGame() {
  return {"maps other than the seven mini-games",
          [](RunFacts& facts) { return std::ranges::any_of(facts.levels(), IsGeneralMap); }};
}

Condition MayHaveBot() {
  return {"a game against the bot", [](RunFacts& facts) {
            const Sc2Players players = facts.Get(&Settings::sc2_players);
            return players == Sc2Players::kAuto ? NoMiniGame().Holds(facts)
                                                : players == Sc2Players::kTwo;
          }};
}

Condition ModelIsFile() {
  return {"a --model that is a file",
          [](RunFacts& facts) { return !facts.Get(&Settings::model).file.empty(); }};
}

Condition TrainsOrTestsUsersLevel() {
  return Either(When(&Settings::mode, Mode::kTrain, "training"), OnUsersLevels());
}

Condition SeveralLearners() { return Unless(&Settings::num_learners, 1, "several learners"); }

Condition NumLearnersGiven() {
  return {SeveralLearners().words,
          [](RunFacts& facts) { return facts.chosen().num_learners.has_value(); }};
}

int CatchWidth(RunFacts& facts) { return UsesMlp(facts) ? 5 : 40; }

int CatchHeight(RunFacts& facts) { return UsesMlp(facts) ? 10 : 40; }

}  // namespace springbok
