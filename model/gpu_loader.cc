#include "model/gpu_loader.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "common/files.h"

namespace springbok {
namespace {

// A function of LibTorch's stable C interface, which returns 0 on success.
int32_t (*get_torch_stream)(int32_t gpu, void** stream) = nullptr;

void* CurrentTorchStream() {
  constexpr int32_t kCurrentGpu = -1;
  void* stream = nullptr;
  if (get_torch_stream(kCurrentGpu, &stream) != 0)
    throw std::runtime_error("LibTorch has no CUDA stream for this thread");
  return stream;
}

fs::path TorchFolder() {
  std::array<char, PATH_MAX> folder = {};
  void* torch = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  if (torch != nullptr) dlinfo(torch, RTLD_DI_ORIGIN, folder.data());
  return folder.data();
}

// Loads NVRTC's builtins library ahead of time, as Python's torch does. NVRTC opens it by name, and
// pip installs it outside the library search path.
void LoadNvrtcBuiltins() {
  for (const fs::path& package : Children(TorchFolder() / "../../nvidia")) {
    for (const fs::path& library : Children(package / "lib")) {
      if (library.filename().string().starts_with("libnvrtc-builtins.so."))
        dlopen(library.c_str(), RTLD_LAZY | RTLD_GLOBAL);
    }
  }
}

template <typename Function>
absl::StatusOr<Function> FunctionIn(const fs::path& library, int mode, const char* name) {
  void* handle = dlopen(library.c_str(), mode);
  void* function = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (function == nullptr) return Failure(dlerror());
  return reinterpret_cast<Function>(function);
}

absl::StatusOr<const gpu::Module*> LoadBothLibraries() {
  const fs::path theirs = TorchFolder() / "libtorch_cuda.so";
  const fs::path ours = InstallPrefix() / "lib/libspringbok_gpu.so";
  std::error_code ignored;
  if (!fs::exists(theirs, ignored)) return Failure("this PyTorch was built without CUDA");
  if (!fs::exists(ours, ignored)) return Failure("this Springbok was built without CUDA");
  LoadNvrtcBuiltins();
  SB_ASSIGN_OR_RETURN(get_torch_stream,
                      FunctionIn<decltype(get_torch_stream)>(theirs, RTLD_LAZY | RTLD_GLOBAL,
                                                             "aoti_torch_get_current_cuda_stream"));
  if (!at::detail::getCUDAHooks().hasCUDART())
    return Failure("LibTorch was used before its CUDA library was loaded");
  SB_ASSIGN_OR_RETURN(const auto entry, FunctionIn<decltype(&springbok_gpu_module)>(
                                            ours, RTLD_NOW, "springbok_gpu_module"));
  return entry(CurrentTorchStream);
}

}  // namespace

bool MayHaveGpu() {
  const char* variable = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string_view visible = variable != nullptr ? variable : "all";
  return !visible.empty() && visible != "-1" && dlopen("libcuda.so.1", RTLD_LAZY) != nullptr;
}

absl::StatusOr<const gpu::Module*> LoadGpuModule() {
  static const absl::StatusOr<const gpu::Module*> kModule = LoadBothLibraries();
  return kModule;
}

}  // namespace springbok
