// Who plays next, with which weights, and in what order their unrolls are learnt from.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "learner/inbox.h"

namespace springbok {

// Used by one thread. An actor has at most one credit.
class Dispatcher {
 public:
  struct Grant {
    std::string actor;
    Publication weights;
  };

  virtual ~Dispatcher() = default;

  // `seat` is the actor's number among this learner's. An error says why it cannot play.
  virtual absl::Status Join(const std::string& actor, int seat, int environments) = 0;
  virtual void Leave(const std::string& actor) = 0;
  virtual bool HasCredit(const std::string& actor) const = 0;
  virtual int playing() const = 0;

  virtual std::optional<Grant> NextGrant() = 0;
  // Spends the actor's credit. The rollout goes to the inbox, at once or when its turn comes.
  virtual void Deliver(const std::string& actor, Delivery delivery) = 0;
};

// Gives the latest weights to whoever has waited longest, as CreditLedger allows.
std::unique_ptr<Dispatcher> MakeFreeDispatcher(Inbox& inbox, int batch_size);

struct TurnOptions {
  int actors = 1;
  int environments = 1;  // Of each.
  int64_t unrolls_per_version = 1;
};

// Leaves nothing to timing. Rollouts are learnt from in the order of the seats, round after round.
// Each is played with the first weights that have learnt from all unrolls up to one round and one
// version before its own, so the actors never wait for the update that is running.
std::unique_ptr<Dispatcher> MakeTurnDispatcher(Inbox& inbox, const TurnOptions& options);

}  // namespace springbok
