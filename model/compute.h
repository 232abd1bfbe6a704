// Where, and in what precision, a network runs.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/status.h"
#include "gpu/reducer.h"
#include "kernels/backend.h"

namespace springbok {

enum class DeviceChoice { kAuto, kCpu, kCuda };
enum class PrecisionChoice { kAuto, kFloat32, kBfloat16 };

struct Compute {
  bool cuda = false;
  bool bfloat16 = false;  // For the torsos and, off the device path, the core's products.
  // Batches are copied to the network, and torsos are LibTorch operations, not oneDNN primitives.
  // Always so with CUDA; tests also take this path on the CPU.
  bool device_path = false;
  const kernels::Backend* kernels = &kernels::SimdBackend();
  int gpu = 0;              // Among those that the process can see.
  bool uses_graphs = true;  // See GraphCache.
};

// Call once, first in main: libraries read these settings when they are first used.
void ConfigureProcess();

// With DeviceChoice::kCpu, nothing touches a GPU.
absl::StatusOr<Compute> ChooseCompute(DeviceChoice device, PrecisionChoice precision);
int CountGpus();
// Makes `compute`'s GPU the calling thread's current device.
void UseDevice(const Compute& compute);
// A factory for NCCL reducers. Empty without a GPU, or in a build without NCCL.
std::function<std::unique_ptr<gpu::Reducer>()> NcclFor(const Compute& compute);
// Makes LibTorch use only deterministic GPU algorithms, and choose among them without timing.
void AskForRepeatableGpu();

// The compute for acting, which is on the CPU. Falls back to float32 if this processor lacks
// bfloat16, as the learner may be on other hardware.
Compute ActingCompute(PrecisionChoice precision);

// Sets how many threads share the calling thread's network operations.
void UseThreads(int threads);

// The fastest that one core multiplies matrices in this precision, in operations a second.
double MeasureMatrixRate(bool bfloat16, double seconds);

// For example "cpu, bfloat16, SIMD kernels (AVX-512)".
std::string Describe(const Compute& compute);
// The version of LibTorch that this build was compiled for.
std::string TorchVersion();

}  // namespace springbok
