// The smallest unrolls and weights, for tests of what carries them.
#pragma once

#include <memory>
#include <vector>

#include "learner/batching/unroll_queue.h"
#include "learner/update/updater.h"
#include "tests/support/checks.h"

namespace springbok {

inline Spec TinySpec(int actions = 2) {
  return {{{"x", ObservationKind::kVector, {1}}}, {{.name = "action", .size = actions}}};
}

inline Plan TinyPlan() { return Must(MakePlan(TinySpec(), {Architecture::kMlp})); }

// An unroll of one step for each reward, which tells it from the others.
inline wire::Block BlockWith(const std::vector<float>& rewards) {
  const Batch batch(TinySpec(), {1, static_cast<int>(rewards.size())});
  std::ranges::copy(rewards, batch.view().rewards + rewards.size());
  wire::Block block;
  EncodeBlock(batch, Compression::kLz4, block);
  return block;
}

inline ReceivedBlock Received(const std::vector<float>& rewards, int64_t version = 0,
                              int actor = 0) {
  return {actor, version, std::make_shared<wire::Block>(BlockWith(rewards))};
}

// Of a batch of such unrolls.
inline std::vector<float> RewardsIn(const Batch& batch) {
  const BatchView& view = batch.view();
  return {view.rewards + view.columns, view.rewards + view.rows()};
}

// They differ with the seed, and never expire.
inline std::shared_ptr<PublishedWeights> TinyWeights(uint64_t seed) {
  Updater updater(TinyPlan(), {}, {1, 1});
  updater.Initialize(seed);
  return updater.Weights();
}

}  // namespace springbok
