#include "actors/remote_policy.h"

#include <algorithm>
#include <utility>

#include "common/clock.h"
#include "proto/block_codec.h"

namespace springbok {

absl::Status RemotePolicy::Evaluate(const Batch& batch, int t, Columns columns,
                                    std::span<float> state, std::span<float> logits) {
  const BatchShape& shape = batch.shape();
  if (!step_) step_.emplace(batch.spec(), BatchShape{0, shape.columns, shape.state_size});
  std::ranges::copy(state, step_->State(columns.first).data());
  for (int column = columns.first; column < columns.end(); ++column)
    step_->CopyStep(batch, t, column, column);
  // Compression pays only where the query has a network to cross.
  EncodeBlock(*step_, {&columns, 1}, link_.is_loopback() ? Compression::kNone : Compression::kLz4,
              *message_.mutable_query()->mutable_observations());
  const double asked = Now();
  SB_RETURN_IF_ERROR(link_.Send(message_));
  SB_ASSIGN_OR_RETURN(const Link::Reply reply, link_.Await(wire::LearnerMessage::kAnswer));
  waited_seconds_ += Now() - asked;
  const wire::LearnerMessage::Answer& answer = reply.message.answer();
  if (answer.logits_size() != std::ssize(logits) || answer.state_size() != std::ssize(state)) {
    return Failure("the learner's answer does not fit this actor's model");
  }
  std::ranges::copy(answer.logits(), logits.begin());
  std::ranges::copy(answer.state(), state.begin());
  return absl::OkStatus();
}

double RemotePolicy::TakeWaitedSeconds() { return std::exchange(waited_seconds_, 0); }

}  // namespace springbok
