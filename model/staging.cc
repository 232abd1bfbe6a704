#include "model/staging.h"

#include <ATen/ops/empty.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>
#include <utility>

#include "common/clock.h"

namespace springbok {
namespace {

constexpr unsigned kFewestPaddedRows = 16;
constexpr double kHungGpuSeconds = 120;

c10::Stream ComputeStream() {
  const c10::impl::VirtualGuardImpl cuda(at::kCUDA);
  return cuda.getStream(cuda.getDevice());
}

}  // namespace

at::Tensor HostTensor(const Compute& compute, at::IntArrayRef shape, at::ScalarType type) {
  return at::empty(shape, at::TensorOptions(type).pinned_memory(compute.cuda));
}

int PaddedRows(const Compute& compute, int rows) {
  if (!compute.device_path) return rows;
  return static_cast<int>(std::bit_ceil(std::max<unsigned>(rows, kFewestPaddedRows)));
}

UrgentStream::UrgentStream(const Compute& compute) {
  if (!compute.cuda) return;
  guard_.reset_stream(c10::impl::VirtualGuardImpl(at::kCUDA).getStreamFromGlobalPool(
      DeviceOf(compute), /*isHighPriority=*/true));
}

// Polls and sleeps, because CUDA's own wait would spin on a core that an actor could use.
void AwaitGpu(const std::function<bool()>& done, double seconds) {
  for (WaitClock waited; !done();) {
    if (waited.Seconds() > seconds)
      throw std::runtime_error(absl::StrCat("the GPU has not answered for ", seconds, " seconds"));
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

Fence::Fence(const Compute& compute) {
  if (compute.cuda) event_.emplace(at::kCUDA);
}

void Fence::Mark() {
  if (event_) event_->record(ComputeStream());
}

void Fence::Wait() const {
  if (event_) AwaitGpu([&] { return event_->query(); }, kHungGpuSeconds);
}

void AwaitQueuedWork(const Compute& compute) {
  Fence queued(compute);
  queued.Mark();
  queued.Wait();
}

Batch::Allocator StagedBatch::Allocator(const Compute& compute) {
  return [compute](size_t bytes) {
    const at::Tensor memory = HostTensor(compute, {static_cast<int64_t>(bytes)}, at::kByte);
    return std::shared_ptr<std::byte>(static_cast<std::byte*>(memory.data_ptr()),
                                      [memory](std::byte*) {});
  };
}

StagedBatch::StagedBatch(Batch host, const Compute& compute, bool own_stream)
    : host_(std::move(host)), view_(host_.view()) {
  if (!compute.device_path) return;
  device_ = at::empty({std::ssize(host_.bytes())}, Floats(compute).dtype(at::kByte));
  view_ = host_.ViewAt(static_cast<std::byte*>(device_.data_ptr()));
  if (compute.cuda && own_stream) {
    stream_ = c10::impl::VirtualGuardImpl(at::kCUDA).getStreamFromGlobalPool(DeviceOf(compute));
    // Queued work may still be using the block that the allocator just handed out again.
    c10::Event allocated(at::kCUDA);
    allocated.record(ComputeStream());
    allocated.block(*stream_);
  }
}

const BatchView& StagedBatch::Upload() {
  if (!device_.defined()) return view_;
  const at::Tensor bytes =
      Borrow(reinterpret_cast<uint8_t*>(host_.bytes().data()), device_.sizes());
  {
    const c10::OptionalStreamGuard guard(stream_);
    device_.copy_(bytes, /*non_blocking=*/true);
  }
  if (stream_) {
    c10::Event copied(at::kCUDA);
    copied.record(*stream_);
    copied.block(ComputeStream());
  }
  return view_;
}

}  // namespace springbok
