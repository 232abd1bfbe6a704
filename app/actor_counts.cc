#include "app/actor_counts.h"

#include <algorithm>
#include <cmath>

namespace springbok {
namespace {

// An actor gets new weights for each rollout. One thread of the learner's socket serves up to
// kActorsPerThread, and should have to send no more than this.
constexpr double kWeightBytesPerSecond = 500e6;
constexpr int64_t kActorsPerThread = 16;
constexpr double kAtariStepsPerSecond = 2900;  // On one core.

// As published in bfloat16, for Atari's frames.
double AtariWeightBytes(const ActingLoad& load) {
  const double torso = load.model == "nature" ? 3.4e6 : load.model == "deep" ? 2.2e6 : 1.35e6;
  return torso + (load.use_lstm ? 2.2e6 : 0);
}

int64_t FewestEnvironments(const ActingLoad& load, int64_t actors) {
  if (IsHeavy(load.family)) return 1;
  // A few actors cannot keep that thread busy.
  if (actors <= 4 || load.family == Family::kToy) return 4;
  // A user's task takes more frames to learn with more environments, and its weights are small.
  if (load.family != Family::kAtari) return 1;
  const double steps = std::min(actors, kActorsPerThread) * kAtariStepsPerSecond *
                       AtariWeightBytes(load) / kWeightBytesPerSecond;
  return std::clamp<int64_t>(std::ceil(steps / load.unroll_length), 4, 32);
}

// In batches of environments, which is about the policy lag. Heavy games are held back by their
// memory. Small tasks are learnt in few updates, so their lag must be short.
int64_t MostBatches(Family family) {
  return IsHeavy(family) ? 2 : family == Family::kAtari ? 64 : 8;
}

}  // namespace

int64_t DefaultActors(const ActingLoad& load, int cores) {
  const int64_t most_environments = MostBatches(load.family) * load.fresh_unrolls;
  return std::clamp<int64_t>(most_environments / FewestEnvironments(load, cores), 1, cores);
}

int64_t DefaultEnvironments(const ActingLoad& load, int64_t actors, int64_t learners) {
  const int64_t most = load.family == Family::kSc2 ? 2 : load.family == Family::kDmlab ? 8 : 32;
  return std::clamp(learners * 2 * load.fresh_unrolls / actors,
                    FewestEnvironments(load, (actors + learners - 1) / learners), most);
}

}  // namespace springbok
