#include "envs/dmlab/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>

#include "common/text.h"
#include "envs/dmlab/install.h"

namespace springbok::dmlab {
namespace {

// Nothing reports the version, but each has a table of its own length. The first 22 slots agree.
struct Layout {
  int slots;
  int observation;
  int act_discrete;
  int advance;
};
constexpr std::array<Layout, 2> kLayouts = {{{29, 22, 25, 28}, {31, 23, 27, 30}}};

using Table = std::array<uintptr_t, 256>;
constexpr uintptr_t kUntouched = 0x5A5A5A5A5A5A5A5A;

Api ReadTable(const Table& table, const Layout& layout) {
  Api api = {};
  const auto read = [&]<typename Function>(Function& function, int slot) {
    function = std::bit_cast<Function>(table[slot]);
  };
  read(api.setting, 0);
  read(api.init, 1);
  read(api.start, 2);
  read(api.release_context, 3);
  read(api.error_message, 4);
  read(api.action_discrete_count, 9);
  read(api.observation_count, 17);
  read(api.observation_name, 18);
  read(api.observation, layout.observation);
  read(api.act_discrete, layout.act_discrete);
  read(api.advance, layout.advance);
  return api;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Library>> Library::Load(const fs::path& runfiles,
                                                       const LevelCacheParams& cache) {
  std::unique_ptr<Library> library(new Library);
  SB_RETURN_IF_ERROR(library->Open(runfiles / kLibraryFile));
  SB_RETURN_IF_ERROR(library->Connect(runfiles, cache));
  return library;
}

Library::~Library() {
  const std::scoped_lock lock(turn_);
  if (context_ != nullptr) api_.release_context(context_);
  if (handle_ == nullptr) return;
  dlclose(handle_);
  // If it stays loaded, no later copy may get its descriptor, and so its name.
  if (dlopen(name_.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) copy_.Release();
}

absl::Status Library::Open(const fs::path& file) {
  const Descriptor original(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  ssize_t copied = original.get() < 0 ? -1 : 1;
  if (copied > 0) copy_ = Descriptor(memfd_create("dmlab", MFD_CLOEXEC));
  while (copied > 0) copied = sendfile(copy_.get(), original.get(), nullptr, 1 << 30);
  if (copied < 0) {
    const bool forbidden = errno == EACCES;
    const std::string cause = ErrnoText();
    const std::string message =
        absl::StrCat("cannot copy ", file.string(), " of --dmlab_path: ", cause);
    return forbidden ? BadInput(message) : Failure(message);
  }
  name_ = absl::StrCat("/proc/self/fd/", copy_.get());
  handle_ = dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ != nullptr) return absl::OkStatus();
  return BadInput("cannot load ", file.string(),
                  " of --dmlab_path, which needs the system's OSMesa and SDL2: ", dlerror());
}

absl::Status Library::Connect(const fs::path& runfiles, const LevelCacheParams& cache) {
  using Connector = int (*)(const LaunchParams*, void* table, void** context);
  const std::string subject = "the library in --dmlab_path=" + runfiles.string();
  const auto connect = reinterpret_cast<Connector>(dlsym(handle_, "dmlab_connect"));
  if (connect == nullptr) return BadInput(subject, " is not DeepMind Lab: it has no dmlab_connect");
  const LaunchParams launch = {.runfiles_path = runfiles.c_str(), .level_cache = cache};
  Table table;
  table.fill(kUntouched);
  void* context = nullptr;
  if (const int code = connect(&launch, table.data(), &context); code != 0) {
    return Failure(subject, " refused to connect, with code ", code);
  }
  const auto slots = std::ssize(table) - std::ranges::count(table, kUntouched);
  const auto* layout = std::ranges::find(kLayouts, slots, &Layout::slots);
  if (layout == kLayouts.end()) {
    return BadInput(subject, " is of a version with ", slots,
                    " functions; use release-2020-12-07, which has 31, or master, which has 29");
  }
  api_ = ReadTable(table, *layout);
  context_ = context;
  return absl::OkStatus();
}

std::string Library::Error() const {
  const char* message = Call(&Api::error_message);
  return FirstLines(message == nullptr ? "" : message);
}

int Library::Find(std::string_view observation) const {
  for (int i = 0; i < Call(&Api::observation_count); ++i) {
    if (observation == Call(&Api::observation_name, i)) return i;
  }
  return -1;
}

}  // namespace springbok::dmlab
