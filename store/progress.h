// What a run's logs are made from.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/info.h"
#include "common/step.h"
#include "store/league.h"

namespace springbok {

struct ActorInfo {
  int id = 0;       // Its --task.
  int learner = 0;  // The rank of the learner that it plays for.
  int environments = 0;
  int64_t unrolls = 0;  // Since it joined.
  int64_t lag = 0;      // Of its last rollout, on arrival.
  double silent_seconds = 0;
};

// A whole game.
struct EpisodeRecord {
  int actor = 0;
  int level = 0;
  uint64_t seed = 0;
  double score = 0;
  int64_t steps = 0;
  Info info;
};

// Totals since the learner started.
struct Traffic {
  int64_t refused = 0;     // Connections, messages and unrolls.
  int64_t stale = 0;       // Unrolls that were dropped for their lag.
  int64_t heartbeats = 0;  // From actors whose environments are slow.
  int64_t unrolls = 0;
  int64_t bytes = 0;  // Of the messages that held the unrolls.
  double actor_busy_seconds = 0;
  double actor_idle_seconds = 0;
  CommandCounts games;

  Traffic& operator+=(const Traffic& other) {
    refused += other.refused;
    stale += other.stale;
    heartbeats += other.heartbeats;
    unrolls += other.unrolls;
    bytes += other.bytes;
    actor_busy_seconds += other.actor_busy_seconds;
    actor_idle_seconds += other.actor_idle_seconds;
    games += other.games;
    return *this;
  }
};

// What the actors of one learner, or of all, have done.
struct ActorReport {
  Traffic traffic;
  int connected = 0;
  std::vector<ActorInfo> actors;  // Up to a second old.
  // These two hold only what is new since the report before.
  std::vector<EpisodeRecord> episodes;
  std::map<int, std::string> left_out;  // By level id: why an actor cannot load that level.
};

// Figures that only some losses have, by their names in metrics.jsonl.
using UpdateDiagnostics = std::vector<std::pair<std::string_view, float>>;

// One new version of the weights. The losses are sums over its last batch, or over a minibatch.
struct UpdateRecord {
  float total_loss = 0;
  float policy_loss = 0;
  float baseline_loss = 0;
  float entropy_loss = 0;
  float grad_norm = 0;  // If it is not finite, the step was skipped.
  float max_abs_log_rho = 0;
  // Policy lag, over that batch's fresh unrolls.
  int64_t unrolls = 0;
  int64_t lag_sum = 0;
  int64_t max_lag = 0;
  UpdateDiagnostics diagnostics;
};

// Totals since the learner started.
struct BusySeconds {
  double decoding = 0;  // On the batching thread.
  double updating = 0;  // These two are on the training thread.
  double syncing = 0;
};

// Where the run stood at one moment, and what had happened since the moment before.
struct Progress {
  // As in Counters.
  int64_t frames = 0;
  int64_t steps = 0;
  int64_t updates = 0;
  double seconds = 0;

  double learning_rate = 0;
  BusySeconds busy;
  ActorReport actors;
  std::optional<UpdateRecord> update;
  std::shared_ptr<const LeagueState> league;  // If it has changed.
};

}  // namespace springbok
