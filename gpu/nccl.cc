// NCCL is called directly, in its non-blocking mode. LibTorch's ProcessGroupNCCL would end the
// process when a peer fails, before the run is saved.
#include "gpu/nccl.h"

#include <nccl.h>

#include <stdexcept>

#include "kernels/cuda/runtime.h"

namespace springbok::gpu {
namespace {

using kernels::cuda::Check;

// Whether the call has finished.
bool Finished(ncclResult_t result) {
  if (result == ncclSuccess || result == ncclInProgress) return result == ncclSuccess;
  throw std::runtime_error(std::string("NCCL failed: ") + ncclGetErrorString(result) + "; " +
                           ncclGetLastError(nullptr));
}

class NcclReducer final : public Reducer {
 public:
  explicit NcclReducer(int gpu) : gpu_(gpu) {}

  ~NcclReducer() override {
    if (stream_ == nullptr) return;
    cudaSetDevice(gpu_);
    if (communicator_ != nullptr) ncclCommAbort(communicator_);
    cudaEventDestroy(queued_);
    cudaStreamDestroy(stream_);
  }

  std::string NewId() override {
    ncclUniqueId id;
    Finished(ncclGetUniqueId(&id));
    return {id.internal, sizeof id.internal};
  }

  void Connect(const std::string& id, int rank, int size) override {
    Check(cudaSetDevice(gpu_));
    // Sums get their own stream, so that one which never ends does not hold up the last save.
    Check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    Check(cudaEventCreateWithFlags(&queued_, cudaEventDisableTiming));
    ncclUniqueId unique = {};
    id.copy(unique.internal, sizeof unique.internal);
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    Finished(ncclCommInitRankConfig(&communicator_, size, unique, rank, &config));
  }

  void Sum(float* values, int64_t count) override {
    Check(cudaEventRecord(queued_, kernels::cuda::CurrentStream()));
    Check(cudaStreamWaitEvent(stream_, queued_));
    Finished(ncclAllReduce(values, values, count, ncclFloat32, ncclSum, communicator_, stream_));
  }

  // NCCL queues the sum on the stream only once its own non-blocking call has finished.
  bool Done() override {
    ncclResult_t state = ncclSuccess;
    Finished(ncclCommGetAsyncError(communicator_, &state));
    if (!Finished(state)) return false;
    const cudaError_t progress = cudaStreamQuery(stream_);
    if (progress == cudaErrorNotReady) return false;
    Check(progress);
    // Check for an error, since a kernel that fails also ends, but leaves no sum.
    Finished(ncclCommGetAsyncError(communicator_, &state));
    return Finished(state);
  }

 private:
  int gpu_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t queued_ = nullptr;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<Reducer> MakeNcclReducer(int gpu) { return std::make_unique<NcclReducer>(gpu); }

}  // namespace springbok::gpu
