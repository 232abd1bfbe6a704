// Who plays next, with which weights, and in what order their unrolls are learnt from.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "learner/batching/unroll_queue.h"
#include "learner/intake/run_statistics.h"
#include "learner/intake/weight_store.h"

namespace springbok {

// A rollout that the intake has accepted.
struct Delivery {
  ReceivedBlock unrolls;
  wire::ActorMessage::Rollout rest;  // Without its block.
  size_t bytes = 0;                  // Of its message.
};

// Used by one thread. An actor has at most one credit. `peer` is its identity on the socket.
class Dispatcher {
 public:
  struct Grant {
    std::string peer;
    Publication publication;
  };
  // All three must outlive the dispatcher.
  struct Channels {
    UnrollQueue& unrolls;
    WeightStore& weights;
    RunStatistics& statistics;
  };

  virtual ~Dispatcher() = default;

  // `index` is the actor's number among this learner's. An error says why it cannot play. Each of
  // its rollouts has so many `unrolls`.
  virtual absl::Status Join(const std::string& peer, int index, int environments, int unrolls) = 0;
  virtual void Leave(const std::string& peer) = 0;
  virtual bool HasCredit(const std::string& peer) const = 0;
  virtual int playing() const = 0;

  virtual std::optional<Grant> NextGrant() = 0;
  // Spends the actor's credit. The rollout goes to the queue, at once or when its turn comes.
  virtual void Deliver(const std::string& peer, Delivery delivery) = 0;
};

// Gives the latest weights to whoever has waited longest, as CreditLedger allows. Only if it
// `sends_weights` are a grant's weights packed.
std::unique_ptr<Dispatcher> MakeAsyncDispatcher(Dispatcher::Channels channels, int batch_size,
                                                bool sends_weights);

struct TurnOptions {
  int actors = 1;
  int environments = 1;  // Of each.
  int64_t unrolls_per_version = 1;
};

// Leaves nothing to timing. Actors take turns in the order of their indices, round after round, and
// their rollouts are learnt from in that order. A rollout is played with the first weights that
// have learnt from all unrolls up to one round and one version before its own, so that the actors
// never wait for the update that is running.
std::unique_ptr<Dispatcher> MakeDeterministicDispatcher(Dispatcher::Channels channels,
                                                        const TurnOptions& options);

}  // namespace springbok
