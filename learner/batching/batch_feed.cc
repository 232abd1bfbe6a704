#include "learner/batching/batch_feed.h"

#include <utility>

namespace springbok {

BatchFeed::BatchFeed(const UpdateSchedule& schedule, std::vector<Batch*> buffers,
                     UnrollQueue& queue, ReplayBuffer& replay, Batcher::Refuse refuse,
                     FirstFailure& failure)
    : schedule_(schedule),
      buffers_(std::move(buffers)),
      queue_(queue),
      batcher_(queue, replay, std::move(refuse)),
      free_buffers_(buffers_.size()),
      thread_("batching", failure, [this] { return FillAll(); }) {}

BatchFeed::~BatchFeed() {
  queue_.Close();
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  freed_.notify_one();
}

std::optional<BatchOrigin> BatchFeed::Take(double seconds) {
  std::unique_lock lock(mutex_);
  const auto any = [this] { return !full_.empty(); };
  if (!filled_.wait_for(lock, std::chrono::duration<double>(seconds), any)) return std::nullopt;
  const BatchOrigin origin = full_.front();
  full_.pop_front();
  lock.unlock();
  queue_.Release(origin.fresh_unrolls);
  return origin;
}

void BatchFeed::Recycle() {
  {
    const std::scoped_lock lock(mutex_);
    ++free_buffers_;
  }
  freed_.notify_one();
}

absl::Status BatchFeed::FillAll() {
  for (int64_t number = 0; number < schedule_.batches() && AwaitFreeBuffer(); ++number) {
    const std::optional<BatchOrigin> origin =
        batcher_.Fill(*buffers_[number % buffers_.size()], schedule_.At(number).fresh_unrolls);
    if (!origin) break;
    {
      const std::scoped_lock lock(mutex_);
      full_.push_back(*origin);
    }
    filled_.notify_one();
  }
  return absl::OkStatus();
}

bool BatchFeed::AwaitFreeBuffer() {
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [this] { return closing_ || free_buffers_ > 0; });
  if (closing_) return false;
  --free_buffers_;
  return true;
}

}  // namespace springbok
