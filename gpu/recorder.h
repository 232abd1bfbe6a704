#pragma once

#include <functional>
#include <memory>

namespace springbok::gpu {

// Records work as CUDA graphs. They share the memory of their temporary tensors, so only one may
// run at a time, and none may read what another left in such a tensor.
class Recorder {
 public:
  virtual ~Recorder() = default;

  // Calls `work`, whose operations are recorded instead of queued. Each call of the result, while
  // this lives, queues them all on the calling thread's stream.
  virtual std::function<void()> Record(const std::function<void()>& work) = 0;
};

// Only in the module. For the calling thread's device, and its stream's priority.
std::unique_ptr<Recorder> MakeRecorder();

}  // namespace springbok::gpu
