#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>

#include "gpu/recorder.h"
#include "model/compute.h"
#include "model/plan.h"

namespace springbok {

// Launching a network's many small kernels takes the host longer than they take a GPU. So work that
// comes again is recorded as a CUDA graph, and from then on launched as one. On the CPU it is
// simply called. Used by one thread, with one stream.
class GraphCache {
 public:
  using Key = std::array<int, 3>;

  GraphCache(const Plan& plan, const Compute& compute);
  ~GraphCache();

  // Queues the operations of `work`. They must be the same whenever the key is, on the same memory
  // and with the same scalars, and it may not be called again: what it changes on the host, and any
  // tensor that it makes, must not matter afterwards. Work that is not `repeatable`, as when it
  // waits for the GPU, is called every time.
  void Run(const Key& key, bool repeatable, const std::function<void()>& work);

 private:
  bool on_gpu_;
  std::unique_ptr<gpu::Recorder> recorder_;
  std::map<Key, std::function<void()>> graphs_;  // Empty for work that has run only once.
};

}  // namespace springbok
