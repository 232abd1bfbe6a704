#include "model/compute.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <torch/headeronly/version.h>
#include <unistd.h>

#include <cstdlib>

#include "absl/log/log.h"
#include "model/dnnl_context.h"
#include "model/gpu_loader.h"
#include "model/tensors.h"

namespace springbok {
namespace {

// Loads the GPU module. An error says why no GPU can be used.
absl::StatusOr<const gpu::Module*> FindGpu() {
  if (!MayHaveGpu())
    return Failure("there is no NVIDIA driver, or CUDA_VISIBLE_DEVICES names none");
  SB_ASSIGN_OR_RETURN(const gpu::Module* module, LoadGpuModule());
  if (const std::string problem = module->problem(); !problem.empty()) return Failure(problem);
  if (!at::hasCUDA()) return Failure("LibTorch sees none");
  return module;
}

}  // namespace

void ConfigureProcess() {
  // Actors and learner share cores, so a thread with nothing to do must sleep, not spin.
  setenv("OMP_WAIT_POLICY", "PASSIVE", 0);
  if (MayHaveGpu()) LoadGpuModule().IgnoreError();  // ChooseCompute reports a failure.
  // Freed buffers stay in the heap: the next update needs the same ones, without page faults.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  // ONEDNN_MAX_CPU_ISA limits our own kernels too.
  if (!CpuHas(dnnl::cpu_isa::avx512_core)) kernels::LimitSimdToAvx2();
  UseThreads(1);
  // LLVM's OpenMP has now registered this process with a file in /dev/shm. Remove the file, which
  // would stay there if the process were killed.
  shm_unlink(absl::StrCat("/__KMP_REGISTERED_LIB_", getpid(), "_", getuid()).c_str());
}

absl::StatusOr<Compute> ChooseCompute(DeviceChoice device, PrecisionChoice precision) {
  Compute compute;
  if (device != DeviceChoice::kCpu) {
    const absl::StatusOr<const gpu::Module*> found = FindGpu();
    if (found.ok()) {
      compute = {.cuda = true, .device_path = true, .kernels = (*found)->kernels};
    } else if (device == DeviceChoice::kCuda) {
      return BadInput("--device=cuda found no usable GPU: ", found.status().message(),
                      "; use --device=cpu or auto");
    } else if (MayHaveGpu()) {
      LOG_FIRST_N(WARNING, 1) << "no GPU is used: " << found.status().message();
    }
  }
  const bool has_bfloat16 =
      compute.cuda ? at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8()
                   : CpuHas(dnnl::cpu_isa::avx512_core_bf16);
  if (precision == PrecisionChoice::kBfloat16 && !has_bfloat16) {
    return BadInput("--precision=bfloat16 needs hardware that this ",
                    compute.cuda ? "GPU" : "processor", " lacks; use float32 or auto");
  }
  compute.bfloat16 = has_bfloat16 && precision != PrecisionChoice::kFloat32;
  if (compute.cuda) {
    at::globalContext().setBenchmarkCuDNN(true);
    at::globalContext().setAllowTF32CuDNN(false);
  }
  return compute;
}

int CountGpus() { return FindGpu().ok() ? at::detail::getCUDAHooks().deviceCount() : 0; }

void UseDevice(const Compute& compute) {
  if (compute.cuda) c10::impl::VirtualGuardImpl(at::kCUDA).setDevice(DeviceOf(compute));
}

std::function<std::unique_ptr<gpu::Reducer>()> NcclFor(const Compute& compute) {
  const auto make = compute.cuda ? LoadGpuModule().value()->make_reducer : nullptr;
  if (make == nullptr) return {};
  return [make, gpu = compute.gpu] { return make(gpu); };
}

void AskForRepeatableGpu() {
  setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:8", 0);
  at::globalContext().setBenchmarkCuDNN(false);
  at::globalContext().setDeterministicCuDNN(true);
}

Compute ActingCompute(PrecisionChoice precision) {
  return {.bfloat16 =
              precision != PrecisionChoice::kFloat32 && CpuHas(dnnl::cpu_isa::avx512_core_bf16)};
}

void UseThreads(int threads) {
  // LibTorch's lazy set-up resets the thread count, so it must run before the count is set.
  at::internal::lazy_init_num_threads();
  at::set_num_threads(threads);
}

std::string Describe(const Compute& compute) {
  return absl::StrCat(
      compute.cuda ? "cuda, " : "cpu, ", compute.bfloat16 ? "bfloat16, " : "float32, ",
      compute.cuda ? "CUDA kernels" : "SIMD kernels (" + kernels::SimdTarget() + ")");
}

std::string TorchVersion() { return TORCH_VERSION; }

}  // namespace springbok
