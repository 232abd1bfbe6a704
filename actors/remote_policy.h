#pragma once

#include <optional>

#include "actors/link.h"
#include "model/policy.h"

namespace springbok {

// Asks the learner to run the network. A query holds the whole stack and the recurrent state, so
// the learner keeps nothing for an actor, and the actor still draws its own actions.
class RemotePolicy final : public Policy {
 public:
  explicit RemotePolicy(Link& link) : link_(link) {}

  // Fails as Link's waits do.
  absl::Status Evaluate(const Batch& batch, int t, Columns columns, std::span<float> state,
                        std::span<float> logits) override;

  // Spent waiting for answers, since the last call.
  double TakeWaitedSeconds();

 private:
  Link& link_;
  std::optional<Batch> step_;
  wire::ActorMessage message_;
  double waited_seconds_ = 0;
};

}  // namespace springbok
