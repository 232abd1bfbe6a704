#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "learner/batching/batcher.h"
#include "learner/batching/update_schedule.h"

namespace springbok {

// The batching thread: fills the schedule's batches ahead of the training thread. Batch n goes into
// buffers[n % buffers.size()], once the batch that was there before has been recycled.
class BatchFeed {
 public:
  // All arguments that are references or pointers must outlive this.
  BatchFeed(const UpdateSchedule& schedule, std::vector<Batch*> buffers, UnrollQueue& queue,
            ReplayBuffer& replay, Batcher::Refuse refuse, FirstFailure& failure);
  // Closes the queue.
  ~BatchFeed();

  // Waits up to `seconds` for the next batch to be full.
  std::optional<BatchOrigin> Take(double seconds);
  // The oldest batch that was taken may now be overwritten.
  void Recycle();

 private:
  absl::Status FillAll();
  // Returns false if the feed is closing.
  bool AwaitFreeBuffer();

  const UpdateSchedule& schedule_;
  const std::vector<Batch*> buffers_;
  UnrollQueue& queue_;
  Batcher batcher_;  // The thread's own.

  std::mutex mutex_;  // Guards the next three fields.
  std::deque<BatchOrigin> full_;
  size_t free_buffers_;
  bool closing_ = false;
  std::condition_variable filled_;
  std::condition_variable freed_;

  BackgroundThread thread_;
};

}  // namespace springbok
