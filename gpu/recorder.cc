#include "gpu/recorder.h"

#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/StreamGuard.h>

#include <exception>
#include <list>

#include "kernels/cuda/runtime.h"

namespace springbok::gpu {
namespace {

// LibTorch hands its own streams to one caller after another, and whatever any of them queued would
// be recorded too. This one is never destroyed, as LibTorch's allocators remember it.
c10::cuda::CUDAStream NewStream() {
  const c10::cuda::CUDAStream current = c10::cuda::getCurrentCUDAStream();
  int priority = 0;
  cudaStream_t stream = nullptr;
  kernels::cuda::Check(cudaSetDevice(current.device_index()));
  kernels::cuda::Check(cudaStreamGetPriority(current.stream(), &priority));
  kernels::cuda::Check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority));
  return c10::cuda::getStreamFromExternal(stream, current.device_index());
}

class GraphRecorder final : public Recorder {
 public:
  std::function<void()> Record(const std::function<void()>& work) override {
    const c10::StreamGuard guard(stream_.unwrap());
    at::cuda::CUDAGraph& graph = graphs_.emplace_back();
    // Other threads go on using the GPU meanwhile.
    graph.capture_begin(pool_, cudaStreamCaptureModeThreadLocal);
    try {
      work();
    } catch (...) {
      // Unless the recording ends, this thread cannot even save the run. If `work` has spoilt it,
      // ending it fails too, with a message that says less.
      const std::exception_ptr cause = std::current_exception();
      try {
        graph.capture_end();
      } catch (const c10::Error&) {
        std::rethrow_exception(cause);
      }
      throw;
    }
    graph.capture_end();
    return [&graph] { graph.replay(); };
  }

 private:
  c10::cuda::CUDAStream stream_ = NewStream();
  c10::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  std::list<at::cuda::CUDAGraph> graphs_;
};

}  // namespace

std::unique_ptr<Recorder> MakeRecorder() { return std::make_unique<GraphRecorder>(); }

}  // namespace springbok::gpu
