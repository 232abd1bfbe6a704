#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/background.h"
#include "learner/league/roster.h"
#include "model/published_weights.h"

namespace springbok {

struct Publication {
  int64_t version = 0;  // Updates that went into these weights.
  std::shared_ptr<PublishedWeights> weights;
  int64_t unrolls_taken = 0;  // From the queue, for those of the updates that this start made.
  std::shared_ptr<const Roster> roster;  // Null without a league.
};

// From the training thread to those that hand the weights on. Unless a history is kept, a version
// is packed only when an actor first needs it. Thread-safe.
class WeightStore {
 public:
  // `published` is signalled when a reader may be waiting for a new version.
  explicit WeightStore(const Wakeup& published) : published_(published) {}

  void Publish(Publication publication);

  // Its weights are null before the first.
  Publication Latest() const;
  // The latest, whose Pack() is then not null. Nothing before the first, or while an optimizer step
  // is overwriting it; the next Publish will then signal.
  std::optional<Publication> LatestPacked();

  // From now on every version is packed as it is published, and kept for TakeHistory.
  void KeepHistory();
  std::vector<Publication> TakeHistory();

 private:
  const Wakeup& published_;
  mutable std::mutex mutex_;  // Guards all below.
  Publication latest_;
  bool awaited_ = true;
  std::optional<std::vector<Publication>> history_;
};

}  // namespace springbok
