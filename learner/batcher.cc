#include "learner/batcher.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/log/check.h"
#include "common/clock.h"
#include "common/shares.h"
#include "proto/unroll_codec.h"

namespace springbok {

int ReplayOptions::FreshUnrolls(int batch_size) const {
  return FreshUnrollsPerBatch(batch_size, fraction);
}

bool Batcher::Fill(Batch& batch, double seconds) {
  if (!std::exchange(begun_, true)) {
    versions_.clear();
    batch.finals().clear();
  }
  const int fresh = replay_.FreshUnrolls(batch.shape().columns);
  const auto filled = [&] { return static_cast<int>(versions_.size()); };
  std::vector<ReceivedUnroll> taken = inbox_.Take(fresh - filled(), seconds);
  taken_ += std::ssize(taken);
  const double start = Now();
  for (auto& [actor, unroll] : taken) {
    if (const absl::Status status = DecodeUnroll(*unroll, filled(), batch); !status.ok()) {
      inbox_.Refuse(absl::StrCat("an unroll of actor ", actor), status.message());
      continue;
    }
    versions_.push_back(unroll->weights_version());
    if (fresh < batch.shape().columns) remembered_.push_back(std::move(unroll));
  }
  begun_ = filled() < fresh;
  if (!begun_) Replay(batch, fresh);
  busy_seconds_ += Now() - start;
  return !begun_;
}

int64_t Batcher::ReleaseReplay() {
  int64_t bytes = 0;
  for (const auto& unroll : remembered_) bytes += static_cast<int64_t>(unroll->ByteSizeLong());
  remembered_.clear();
  return bytes;
}

void Batcher::Replay(Batch& batch, int first_column) {
  while (std::ssize(remembered_) > replay_.capacity) remembered_.pop_front();
  for (int column = first_column; column < batch.shape().columns; ++column) {
    const int drawn = random_.Below(static_cast<int>(remembered_.size()));
    CHECK_OK(DecodeUnroll(*remembered_[drawn], column, batch));
  }
}

}  // namespace springbok
