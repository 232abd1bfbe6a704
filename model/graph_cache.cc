#include "model/graph_cache.h"

#include <mutex>

#include "model/gpu_loader.h"

namespace springbok {
namespace {

// When cuDNN first sees a shape it waits for the whole GPU, which would spoil another thread's
// recording. LibTorch also allows only one recording at a time.
std::mutex first_runs;

}  // namespace

// A user's torso may look at its tensors' values, which a recording cannot.
GraphCache::GraphCache(const Plan& plan, const Compute& compute) : on_gpu_(compute.cuda) {
  if (on_gpu_ && compute.uses_graphs && !plan.options.script)
    recorder_ = LoadGpuModule().value()->make_recorder();
}

void GraphCache::Run(const Key& key, bool repeatable, const std::function<void()>& work) {
  if (!on_gpu_) return work();
  const auto [entry, first] = graphs_.try_emplace(key);
  if (first) {
    const std::scoped_lock lock(first_runs);
    return work();
  }
  if (!recorder_ || !repeatable) return work();
  if (!entry->second) {
    const std::scoped_lock lock(first_runs);
    entry->second = recorder_->Record(work);
  }
  entry->second();
}

}  // namespace springbok
