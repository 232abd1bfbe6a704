#pragma once

#include <cstdint>
#include <string>

namespace springbok::gpu {

// Sums arrays over the learners' GPUs. No call waits for another learner: Connect and Sum only
// start their work, and Done must return true before the next call. A failure throws
// std::runtime_error.
class Reducer {
 public:
  // Abandons any unfinished operation.
  virtual ~Reducer() = default;

  // Makes the id that all learners connect with. The first learner calls this and sends the id to
  // the others, and listens for them from then on.
  virtual std::string NewId() = 0;
  virtual void Connect(const std::string& id, int rank, int size) = 0;
  // Starts a sum in place, after the work that this thread has queued. Work that the thread queues
  // later does not wait for the sum.
  virtual void Sum(float* values, int64_t count) = 0;
  virtual bool Done() = 0;
};

}  // namespace springbok::gpu
