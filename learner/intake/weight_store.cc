#include "learner/intake/weight_store.h"

#include <utility>

namespace springbok {

void WeightStore::Publish(Publication publication) {
  std::unique_lock lock(mutex_);
  if (history_) {
    lock.unlock();  // Packing may wait for a GPU.
    publication.weights->Pack();
    lock.lock();
    history_->push_back(publication);
  }
  latest_ = std::move(publication);
  if (std::exchange(awaited_, false) || history_) published_.Signal();
}

Publication WeightStore::Latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

std::optional<Publication> WeightStore::LatestPacked() {
  while (true) {
    Publication latest = Latest();
    if (latest.weights != nullptr && latest.weights->Pack() != nullptr) return latest;
    const std::scoped_lock lock(mutex_);
    if (latest_.weights != latest.weights) continue;  // A newer one has just come.
    awaited_ = true;
    return std::nullopt;
  }
}

void WeightStore::KeepHistory() {
  const std::scoped_lock lock(mutex_);
  history_.emplace();
}

std::vector<Publication> WeightStore::TakeHistory() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(*history_, {});
}

}  // namespace springbok
