// Getting batches to a GPU and results back, without the host waiting for it. On the CPU all of
// this is immediate.
#pragma once

#include <c10/core/Event.h>
#include <c10/core/Stream.h>
#include <c10/core/StreamGuard.h>

#include <functional>
#include <optional>
#include <vector>

#include "common/batch.h"
#include "model/tensors.h"

namespace springbok {

// Host memory that the device can copy to and from by itself.
at::Tensor HostTensor(const Compute& compute, at::IntArrayRef shape, at::ScalarType type);

// Queues a copy of numbers into as many on the device. They may change as soon as this returns.
template <typename T>
void UploadNumbers(const Compute& compute, const std::vector<T>& numbers, const at::Tensor& out) {
  at::Tensor host = Borrow(numbers.data(), out.sizes());
  if (compute.cuda) host = HostTensor(compute, out.sizes(), out.scalar_type()).copy_(host);
  out.copy_(host, /*non_blocking=*/true);
}

// How many rows to give the network for that many observations. cuDNN stalls to choose its
// algorithms for each shape that it has not seen, so a GPU gets only a few.
int PaddedRows(const Compute& compute, int rows);

// While this lives, the calling thread queues its GPU work on a high-priority stream, so that it
// does not wait behind other threads' work.
class UrgentStream {
 public:
  explicit UrgentStream(const Compute& compute);

 private:
  c10::OptionalStreamGuard guard_;
};

// Sleeps until `done` says so. Throws std::runtime_error after `seconds`.
void AwaitGpu(const std::function<bool()>& done, double seconds);

// A point in the device's queue of work.
class Fence {
 public:
  explicit Fence(const Compute& compute);
  void Mark();
  // Sleeps until all that was queued before Mark is done. Throws if the GPU has hung.
  void Wait() const;

 private:
  std::optional<c10::Event> event_;
};

// Sleeps until all that the calling thread has queued is done.
void AwaitQueuedWork(const Compute& compute);

// A batch in host memory, and its copy on the device.
class StagedBatch {
 public:
  static Batch::Allocator Allocator(const Compute& compute);

  // `host` must come from Allocator. With `own_stream`, a copy overlaps the work that was queued
  // before it.
  StagedBatch(Batch host, const Compute& compute, bool own_stream);

  Batch& host() { return host_; }
  const Batch& host() const { return host_; }
  // Queues the copy; work queued after this sees it. Until a later Fence has passed, neither the
  // host batch may change nor another upload begin.
  const BatchView& Upload();

 private:
  Batch host_;
  at::Tensor device_;  // Undefined when the network reads the host's memory.
  BatchView view_;
  std::optional<c10::Stream> stream_;
};

}  // namespace springbok
