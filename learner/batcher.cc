#include "learner/batcher.h"

#include <utility>

#include "common/clock.h"
#include "proto/unroll_codec.h"

namespace springbok {

bool Batcher::Fill(Batch& batch, double seconds) {
  if (!std::exchange(begun_, true)) {
    versions_.clear();
    batch.finals().clear();
  }
  const auto filled = [&] { return static_cast<int>(versions_.size()); };
  const std::vector<ReceivedUnroll> taken = inbox_.Take(batch.shape().columns - filled(), seconds);
  const double start = Now();
  for (const auto& [actor, unroll] : taken) {
    if (const absl::Status status = DecodeUnroll(*unroll, filled(), batch); status.ok()) {
      versions_.push_back(unroll->weights_version());
    } else {
      inbox_.Refuse(absl::StrCat("an unroll of actor ", actor), status.message());
    }
  }
  busy_seconds_ += Now() - start;
  begun_ = filled() < batch.shape().columns;
  return !begun_;
}

}  // namespace springbok
