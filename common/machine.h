// What this process may use: the hardware, less what affinity and control groups withhold.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace springbok {

struct CgroupLimits {
  std::optional<double> cores;
  std::optional<int64_t> memory_bytes;
};

// The tightest limits on the groups in `membership` (as in /proc/self/cgroup) and their parents,
// in the version 1 or version 2 tree under `mount`.
CgroupLimits ReadCgroupLimits(const std::filesystem::path& mount, const std::string& membership);

int UsableCores();
int64_t UsableMemoryBytes();
std::string ProcessorName();

}  // namespace springbok
