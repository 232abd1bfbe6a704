#include "config/conditions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "config/wording.h"
#include "sc2/scenarios.h"

namespace springbok {
namespace {

// Up to this many can be explored widely. With more, their noise together hides what each does.
constexpr int kFewActionValues = 3;
// A wider one, such as a small grid, is learnt like an image.
constexpr int kWideVector = 128;

int ActionValues(const RunFacts& facts) {
  return facts.spec() == nullptr ? 0 : facts.spec()->action_values();
}

bool HasToyTask(const RunFacts& facts, const std::string& game) {
  return facts.family() == Family::kToy &&
         std::ranges::count(facts.levels(), game, &Level::game) > 0;
}

bool IsGeneralMap(const Level& level) {
  return level.family == Family::kSc2 && !level.is_smac() &&
         sc2::ScenarioOf(level.game, Sc2Race::kTerran).general;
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

Condition Both(const Condition& first, const Condition& second) {
  return {first.words + " with " + second.words,
          [=](RunFacts& facts) { return first.Holds(facts) && second.Holds(facts); },
          [=](const Settings& given, const Settings& stored) {
            return first.IsOverridden(given, stored) || second.IsOverridden(given, stored);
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

Condition HasDiscreteActionsOnly() {
  return {"discrete actions",
          [](RunFacts& facts) { return facts.spec() != nullptr && ActionValues(facts) == 0; }};
}

Condition HasFewActionValues() {
  return {absl::StrCat("1 to ", kFewActionValues, " continuous values"), [](RunFacts& facts) {
            return ActionValues(facts) > 0 && ActionValues(facts) <= kFewActionValues;
          }};
}

Condition HasManyActionValues() {
  return {absl::StrCat("over ", kFewActionValues, " continuous values"),
          [](RunFacts& facts) { return ActionValues(facts) > kFewActionValues; }};
}

Condition HasImages() {
  return {"images", [](RunFacts& facts) {
            return facts.spec() != nullptr &&
                   std::ranges::any_of(facts.spec()->observations, &ObservationSpec::is_image);
          }};
}

Condition HasWideVector() {
  const auto is_wide = [](const ObservationSpec& observation) {
    return observation.kind == ObservationKind::kVector && observation.elements() > kWideVector;
  };
  return {absl::StrCat("a vector of over ", kWideVector, " numbers"), [=](RunFacts& facts) {
            return facts.spec() != nullptr &&
                   std::ranges::any_of(facts.spec()->observations, is_wide);
          }};
}

Condition AddsUpGradients() {
  return {"a --sync_every above 1 in --sync_mode=global", [](RunFacts& facts) {
            return facts.Get(&Settings::sync_every) > 1 &&
                   facts.Get(&Settings::sync_mode) == SyncChoice::kGlobal;
          }};
}

Condition MayHaveMlp() {
  return {"an mlp torso", [](RunFacts& facts) {
            if (const Spec* spec = facts.spec()) {
              const ModelChoice& model = facts.Get(&Settings::model);
              return HasMlpTorso(*spec, model.architecture, /*scripted=*/!model.file.empty());
            }
            return true;
          }};
}

Condition InputStatisticsEnd() {
  return {"--normalize_input with --normalize_frames that end before the run does",
          [](RunFacts& facts) {
            return facts.Get(&Settings::normalize_input) &&
                   facts.Get(&Settings::normalize_frames) <
                       facts.Get(&Settings::total_environment_frames);
          }};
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
            if (facts.spec() != nullptr) return ActionValues(facts) > 0;
            return OnUsersLevels().Holds(facts) || HasToyTask(facts, "reach");
          }};
}

Condition NoMiniGame() {
  return {"maps other than the seven mini-games",
          [](RunFacts& facts) { return std::ranges::any_of(facts.levels(), IsGeneralMap); }};
}

Condition MayHaveBot() {
  return {"a game against the bot", [](RunFacts& facts) {
            if (!OneSc2Agent().Holds(facts)) return false;
            const Sc2Players players = facts.Get(&Settings::sc2_players);
            return players == Sc2Players::kAuto ? NoMiniGame().Holds(facts)
                                                : players == Sc2Players::kTwo;
          }};
}

Condition OnSmac() {
  return {"SMAC", [](RunFacts& facts) { return facts.levels()[0].is_smac(); }};
}

Condition NoSmac() { return {"maps other than SMAC's", std::not_fn(OnSmac().test)}; }

Condition OneSc2Agent() {
  return {"sc2: levels without --opponents",
          [](RunFacts& facts) { return NoSmac().Holds(facts) && !TwoSc2Agents().Holds(facts); }};
}

Condition TwoSc2Agents() {
  return {"two agents in StarCraft II", [](RunFacts& facts) {
            return facts.family() == Family::kSc2 && NoSmac().Holds(facts) &&
                   facts.Get(&Settings::opponents) != OpponentChoice::kAuto;
          }};
}

Condition NamesSeats() {
  return {"games with seats", [](RunFacts& facts) { return facts.levels()[0].has_seats; }};
}

Condition MayHaveSeats() {
  return {NamesSeats().words, [](RunFacts& facts) {
            return NamesSeats().Holds(facts) || TwoSc2Agents().Holds(facts) ||
                   facts.family() == Family::kPlugin ||
                   facts.levels()[0].game.starts_with("python:");
          }};
}

Condition ModelIsFile() {
  return {"a --model that is a file",
          [](RunFacts& facts) { return !facts.Get(&Settings::model).file.empty(); }};
}

Condition ModelIsAuto() {
  return {"--model=auto or a file", [](RunFacts& facts) {
            return facts.Get(&Settings::model).architecture == Architecture::kAuto;
          }};
}

Condition TrainsOrTestsUsersLevel() {
  return Either(When(&Settings::mode, Mode::kTrain, "training"), OnUsersLevels());
}

Condition ActorsHaveTimeToSpare() {
  const Condition two_cores_each = {"two cores for each actor", [](RunFacts& facts) {
                                      return 2 * facts.Get(&Settings::num_actors) <=
                                             facts.cores() * facts.Get(&Settings::num_learners);
                                    }};
  return Either(two_cores_each,
                When(&Settings::inference, InferencePlace::kLearner, "--inference=learner"));
}

Condition SeveralLearners() { return Unless(&Settings::num_learners, 1, "several learners"); }

Condition NumLearnersGiven() {
  return {SeveralLearners().words,
          [](RunFacts& facts) { return facts.chosen().num_learners.has_value(); }};
}

double DeviationForManyValues(RunFacts& facts) {
  return std::max(std::round(250.0 / ActionValues(facts)), 15.0) / 100;
}

// A step of the mean changes a narrow policy more than a wide one. V-trace has no clip to hold it.
double RateForManyValues(RunFacts& facts) {
  const int millionths_per_percent = WithPpo().Holds(facts) ? 10 : 3;
  return std::round(100 * DeviationForManyValues(facts)) * millionths_per_percent / 1e6;
}

int DefaultMinibatches(RunFacts& facts) {
  const int64_t steps_in_each = facts.family() == Family::kSc2 ? 128 : 256;
  const int64_t unrolls = facts.Get(&Settings::batch_size);
  const int64_t wanted = unrolls * facts.Get(&Settings::unroll_length) / steps_in_each;
  return static_cast<int>(
      std::clamp<int64_t>(wanted, 1, facts.Get(&Settings::use_lstm) ? unrolls : 1'000'000));
}

int CatchWidth(RunFacts& facts) { return UsesMlp(facts) ? 5 : 40; }

int CatchHeight(RunFacts& facts) { return UsesMlp(facts) ? 10 : 40; }

}  // namespace springbok
