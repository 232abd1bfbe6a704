// Checks each CUDA kernel against its own source run on the CPU, which the tests hold to the SIMD
// kernels and to outside references. Then times it from cold caches.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "bench/workloads.h"

namespace springbok::kernels {

const Backend& ShimBackend();

namespace {

constexpr double kTolerance = 1e-4;
constexpr size_t kFlushBytes = size_t{256} << 20;  // More than any second-level cache.

void Check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void* AllocateManaged(size_t bytes) {
  void* memory = nullptr;
  Check(cudaMallocManaged(&memory, bytes));
  return memory;
}

// The median, in seconds.
double Time(const std::function<void()>& work, void* flush) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  Check(cudaEventCreate(&start));
  Check(cudaEventCreate(&stop));
  std::vector<float> milliseconds(31);
  for (float& time : milliseconds) {
    Check(cudaMemsetAsync(flush, 0, kFlushBytes));
    Check(cudaEventRecord(start));
    work();
    Check(cudaEventRecord(stop));
    Check(cudaEventSynchronize(stop));
    Check(cudaEventElapsedTime(&time, start, stop));
  }
  Check(cudaEventDestroy(start));
  Check(cudaEventDestroy(stop));
  std::ranges::sort(milliseconds);
  return milliseconds[milliseconds.size() / 2] / 1000;
}

bool CheckAll() {
  cudaDeviceProp card = {};
  Check(cudaGetDeviceProperties(&card, 0));
  char* flush = nullptr;
  Check(cudaMalloc(&flush, 2 * kFlushBytes));
  const auto copy = [&] {
    Check(cudaMemcpyAsync(flush + kFlushBytes, flush, kFlushBytes, cudaMemcpyDeviceToDevice));
  };
  const double bandwidth = 2.0 * kFlushBytes / Time(copy, flush);
  std::printf("%s: copies at %.0f GB/s\n\n%-18s %10s %10s %10s\n", card.name, bandwidth / 1e9,
              "kernel", "error", "time, us", "floor, us");

  const std::vector<Workload> on_gpu = MakeWorkloads(AllocateManaged);
  const std::vector<Workload> on_cpu = MakeWorkloads(AllocateManaged);
  bool passed = true;
  for (size_t i = 0; i < on_gpu.size(); ++i) {
    on_cpu[i].run(ShimBackend());
    on_gpu[i].run(CudaBackend());
    Check(cudaDeviceSynchronize());
    const double error = LargestError(on_gpu[i], on_cpu[i]);
    const double seconds = Time([&] { on_gpu[i].run(CudaBackend()); }, flush);
    std::printf("%-18s %10.1e %10.1f %10.1f  %s\n", on_gpu[i].name.c_str(), error, seconds * 1e6,
                on_gpu[i].bytes / bandwidth * 1e6, error <= kTolerance ? "ok" : "WRONG");
    passed &= error <= kTolerance;
  }
  return passed;
}

}  // namespace
}  // namespace springbok::kernels

int main() try {
  return springbok::kernels::CheckAll() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "springbok: the GPU check could not run: %s\n", error.what());
  return 1;
}
