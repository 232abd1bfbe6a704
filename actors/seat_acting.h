#pragma once

#include <span>
#include <vector>

#include "actors/sampler.h"
#include "model/policy.h"

namespace springbok {

// How an opponent strays from its policy in one game. It has the same tastes all through it, since
// moves that are each drawn evenly seldom add up to a plan, such as to fill one column.
struct Exploration {
  double rate = 0;      // The chance that a turn's choices follow those tastes.
  uint64_t tastes = 0;  // Seeds a random logit for each choice.
};

// What a seat carries from one of its actions to the next.
struct SeatMemory {
  Random stream{0};          // That its actions are drawn from.
  std::vector<float> state;  // Recurrent, of the policy that has the seat.
  Exploration exploration;
};

// Runs a policy for any of the seats of a batch that is laid out as SeatedGames has it.
class SeatActing {
 public:
  explicit SeatActing(const Batch& seats);

  // Acts on observation 1 of these columns, whose states have one size. Writes each one's action
  // into row 1, and its log-probability and logits into row 0. `memories` are by column.
  absl::Status Act(Policy& policy, const Sampling& sampling, const Batch& seats,
                   std::span<const int> columns, std::span<SeatMemory> memories);

 private:
  Batch gathered_;
  Sampler sampler_;
  std::vector<float> state_;
  std::vector<float> logits_;
  std::vector<Random> streams_;
};

}  // namespace springbok
