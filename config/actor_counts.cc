#include "config/actor_counts.h"

#include <algorithm>
#include <cmath>

#include "common/shares.h"
#include "config/conditions.h"

namespace springbok {
namespace {

// An actor gets new weights for each rollout. So many actors should together need no more than
// this, which takes a good part of a core to send.
constexpr int kActorsPerSendingCore = 16;
constexpr double kWeightBytesPerSecond = 500e6;
constexpr double kAtariStepsPerSecond = 2900;  // On one core.

// As published in bfloat16, for Atari's frames.
double AtariWeightBytes(RunFacts& facts) {
  const Architecture model = facts.Get(&Settings::model).architecture;
  const double torso = model == Architecture::kNature ? 3.4e6
                       : model == Architecture::kDeep ? 2.2e6
                                                      : 1.35e6;
  return torso + (facts.Get(&Settings::use_lstm) ? 2.2e6 : 0);
}

// Of each of one learner's `actors`.
int64_t FewestEnvironments(RunFacts& facts, int64_t actors) {
  if (IsHeavy(facts.family())) return 1;
  // A few actors cannot need that much.
  if (actors <= 4 || facts.family() == Family::kToy) return 4;
  // A user's task takes more frames to learn with more environments, and its weights are small.
  if (facts.family() != Family::kAtari) return 1;
  const double steps = std::min<int64_t>(actors, kActorsPerSendingCore) * kAtariStepsPerSecond *
                       AtariWeightBytes(facts) / kWeightBytesPerSecond;
  return std::clamp<int64_t>(std::ceil(steps / facts.Get(&Settings::unroll_length)), 4, 32);
}

// In batches of environments, which is about the policy lag. Heavy games are held back by their
// memory. Small tasks are learnt in few updates, so their lag must be short, and one update of
// PPO moves the policy as far as many of V-trace.
int64_t MostBatches(RunFacts& facts) {
  if (facts.family() == Family::kAtari) return WithPpo().Holds(facts) ? 4 : 64;
  return IsHeavy(facts.family()) || WithPpo().Holds(facts) ? 2 : 8;
}

int64_t FreshUnrollsOf(RunFacts& facts) {
  return FreshUnrollsPerBatch(facts.Get(&Settings::batch_size),
                              facts.Get(&Settings::replay_fraction));
}

// A lag that is short beside the age of what is replayed does no harm.
int64_t MostEnvironments(RunFacts& facts) {
  const bool mostly_replays =
      OnUsersLevels().Holds(facts) && facts.Get(&Settings::replay_fraction) > 0.75;
  return std::max(MostBatches(facts) * FreshUnrollsOf(facts),
                  mostly_replays ? facts.Get(&Settings::replay_capacity) / 8 : 0);
}

// As many as there are cores and as divide the games evenly.
int ActorsForAttachedGames(const RunFacts& facts) {
  const int games = facts.attached_games();
  if (const std::optional<int> each = facts.chosen().envs_per_actor)
    return std::max(games / *each, 1);
  int actors = std::min(games, facts.cores());
  while (games % actors != 0) --actors;
  return actors;
}

}  // namespace

int DefaultActors(RunFacts& facts) {
  if (facts.attached_games() > 0) return ActorsForAttachedGames(facts);
  const int64_t most_environments = MostEnvironments(facts);
  const int64_t each = FewestEnvironments(facts, facts.cores());
  return facts.Get(&Settings::num_learners) *
         static_cast<int>(std::clamp<int64_t>(most_environments / each, 1, facts.cores()));
}

int DefaultEnvironments(RunFacts& facts) {
  const int64_t actors = facts.Get(&Settings::num_actors);
  if (facts.attached_games() > 0) return std::max<int>(facts.attached_games() / actors, 1);
  const int64_t learners = facts.Get(&Settings::num_learners);
  const Family family = facts.family();
  const int64_t most = family == Family::kSc2 ? 2 : family == Family::kDmlab ? 8 : 32;
  const int64_t fewest = FewestEnvironments(facts, (actors + learners - 1) / learners);
  const int64_t each_learner =
      WithPpo().Holds(facts) ? FreshUnrollsOf(facts) / 2 : 2 * FreshUnrollsOf(facts);
  const int64_t usual = std::clamp(learners * each_learner / actors, fewest, most);
  return static_cast<int>(std::max(usual, (std::ssize(facts.levels()) + actors - 1) / actors));
}

}  // namespace springbok
