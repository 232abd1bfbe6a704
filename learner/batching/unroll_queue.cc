#include "learner/batching/unroll_queue.h"

#include <utility>

namespace springbok {

void UnrollQueue::Push(ReceivedBlock block) {
  const int unrolls = block.unrolls();
  if (unrolls == 0) return;
  {
    const std::scoped_lock lock(mutex_);
    blocks_.push_back(std::move(block));
    backlog_ += unrolls;
  }
  changed_.notify_one();
}

std::optional<ReceivedBlock> UnrollQueue::Pop() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closed_ || !blocks_.empty(); });
  if (closed_) return std::nullopt;
  ReceivedBlock oldest = std::move(blocks_.front());
  blocks_.pop_front();
  return oldest;
}

void UnrollQueue::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

int64_t UnrollQueue::backlog() const {
  const std::scoped_lock lock(mutex_);
  return backlog_;
}

void UnrollQueue::Release(int unrolls) {
  {
    const std::scoped_lock lock(mutex_);
    backlog_ -= unrolls;
    if (!awaited_backlog_ || backlog_ > *awaited_backlog_) return;
    awaited_backlog_.reset();
  }
  room_.Signal();
}

bool UnrollQueue::BacklogIsAtMost(int64_t unrolls) {
  const std::scoped_lock lock(mutex_);
  awaited_backlog_ = backlog_ <= unrolls ? std::nullopt : std::optional(unrolls);
  return !awaited_backlog_;
}

}  // namespace springbok
