#include "model/graph_cache.h"

#include <c10/util/env.h>

#include <mutex>

#include "model/gpu_loader.h"

namespace springbok {
namespace {

// When cuDNN first sees a shape it waits for the whole GPU, which would spoil another thread's
// recording. LibTorch also lets only one thread at a time make or destroy a graph.
std::mutex first_runs;

}  // namespace

// A user's torso may look at its tensors' values, which a recording cannot. Nor can it allocate
// without LibTorch's cache, which people turn off to find bad accesses.
GraphCache::GraphCache(const Plan& plan, const Compute& compute) : on_gpu_(compute.cuda) {
  if (on_gpu_ && compute.uses_graphs && !plan.options.script &&
      c10::utils::check_env("PYTORCH_NO_CUDA_MEMORY_CACHING") != true) {
    recorder_ = LoadGpuModule().value()->make_recorder();
  }
}

GraphCache::~GraphCache() {
  if (!recorder_) return;
  const std::scoped_lock lock(first_runs);
  recorder_.reset();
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
