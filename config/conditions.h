// The conditions and computed defaults that config/table.inc uses.
#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "config/run_facts.h"

namespace springbok {

inline Condition Always() { return {}; }
Condition Either(Condition first, Condition second);
Condition Both(const Condition& first, const Condition& second);

// That another setting has `value`. `words` say so, after "for".
template <typename T>
Condition When(std::optional<T> Settings::* field, const std::type_identity_t<T>& value,
               std::string words) {
  return {std::move(words), [=](RunFacts& facts) { return facts.Get(field) == value; },
          [=](const Settings& given, const Settings& stored) {
            return (given.*field).has_value() && given.*field != stored.*field;
          }};
}

// That it has any other value.
template <typename T>
Condition Unless(std::optional<T> Settings::* field, const std::type_identity_t<T>& value,
                 std::string words) {
  Condition condition = When(field, value, std::move(words));
  condition.test = std::not_fn(std::move(condition.test));
  return condition;
}

Condition On(const std::vector<Family>& families);
inline Condition OnUsersLevels() { return On({Family::kGym, Family::kPlugin}); }

inline Condition WithPpo() { return When(&Settings::loss, PolicyLoss::kPpo, "ppo"); }
inline Condition WithVtrace() { return When(&Settings::loss, PolicyLoss::kVtrace, "vtrace"); }
inline Condition WithReplay() {
  return Unless(&Settings::replay_fraction, 0, "a --replay_fraction above 0");
}
inline Condition WithEvaluations() {
  return Unless(&Settings::eval_every_frames, 0, "an --eval_every_frames");
}
inline Condition WithLeague() {
  return When(&Settings::opponents, OpponentChoice::kLeague, "--opponents=league");
}
inline Condition Sc2WithPpo() { return Both(On({Family::kSc2}), WithPpo()); }

// These hold only once the spec is known.
Condition HasDiscreteActionsOnly();
Condition HasFewActionValues();
Condition HasManyActionValues();
Condition HasImages();
Condition HasWideVector();

Condition AddsUpGradients();
Condition MayHaveMlp();
Condition InputStatisticsEnd();
Condition SeveralLevels();
Condition SeveralAtariGames();
Condition IdAsksForStickyActions();
Condition IdHasFrameSkip();
Condition NoFrameSkipFromId();
Condition ImageIsResizable();
Condition MayHaveContinuousActions();
Condition NoMiniGame();
Condition MayHaveBot();
Condition OnSmac();
Condition NoSmac();
Condition OneSc2Agent();
Condition TwoSc2Agents();
// A level whose name shows that it has seats, and one that may turn out to have them.
Condition NamesSeats();
Condition MayHaveSeats();
Condition ModelIsFile();
Condition ModelIsAuto();
Condition TrainsOrTestsUsersLevel();
// Whether a core is free while an actor computes, or the actor waits for the learner's answers.
Condition ActorsHaveTimeToSpare();
Condition SeveralLearners();
// Several learners, for flags that a launch script passes with any number of them, even 1.
Condition NumLearnersGiven();

double DeviationForManyValues(RunFacts& facts);
double RateForManyValues(RunFacts& facts);
int DefaultMinibatches(RunFacts& facts);
int CatchWidth(RunFacts& facts);
int CatchHeight(RunFacts& facts);

}  // namespace springbok
