#pragma once

#include <cstdint>
#include <string>

namespace springbok::gpu {

// Sums arrays over the learners' GPUs. No call waits for another learner: Connect and Sum only
// begin, and Done must say true before the next. A failure throws std::runtime_error.
class Reducer {
 public:
  // Abandons what is not done.
  virtual ~Reducer() = default;

  // On the first learner, which passes it to the others. It listens for them from now on.
  virtual std::string NewId() = 0;
  virtual void Connect(const std::string& id, int rank, int size) = 0;
  // In place, after the work that this thread has queued. Its later work does not wait for the sum.
  virtual void Sum(float* values, int64_t count) = 0;
  virtual bool Done() = 0;
};

}  // namespace springbok::gpu
