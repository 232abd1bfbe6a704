#include "common/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/files.h"

namespace springbok {
namespace {

template <typename T>
void Tighten(std::optional<T>& limit, T value) {
  if (value > 0) limit = std::min(limit.value_or(value), value);
}

// Tightens `limits` by those of one control group. "max" and -1 mean no limit, and neither reads as
// a positive number.
void ReadGroup(const fs::path& group, CgroupLimits& limits) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (period > 0) Tighten(limits.cores, quota / period);
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (int64_t bytes = 0; std::ifstream(group / name) >> bytes)
      Tighten(limits.memory_bytes, bytes);
  }
}

CgroupLimits OwnLimits() {
  return ReadCgroupLimits("/sys/fs/cgroup", ReadFile("/proc/self/cgroup", 1 << 20).value_or(""));
}

}  // namespace

CgroupLimits ReadCgroupLimits(const fs::path& mount, const std::string& membership) {
  CgroupLimits limits;
  for (const std::string_view line : absl::StrSplit(membership, '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    fs::path group = mount / fields[1];
    ReadGroup(group, limits);
    for (const fs::path& part : fs::path(fields[2]).relative_path())
      ReadGroup(group /= part, limits);
  }
  return limits;
}

int UsableCores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  return std::clamp(static_cast<int>(std::ceil(OwnLimits().cores.value_or(cores))), 1, cores);
}

int64_t UsableMemoryBytes() {
  std::optional<int64_t> bytes = OwnLimits().memory_bytes;
  Tighten(bytes, int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    Tighten(bytes, static_cast<int64_t>(limit.rlim_cur));
  }
  return bytes.value_or(INT64_MAX);
}

std::string ProcessorName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) {
      return std::string(absl::StripAsciiWhitespace(line.substr(line.find(':') + 1)));
    }
  }
  return "unknown processor";
}

}  // namespace springbok
