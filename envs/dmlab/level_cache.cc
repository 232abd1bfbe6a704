#include "envs/dmlab/level_cache.h"

#include <cstdlib>
#include <fstream>
#include <utility>

#include "absl/crc/crc32c.h"
#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace springbok::dmlab {
namespace {

constexpr size_t kLargestMap = size_t{256} << 20;
constexpr uintmax_t kBytesLeftFree = uintmax_t{1} << 30;
constexpr size_t kChecksumDigits = 8;

fs::path DefaultFolder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path base =
      cache != nullptr && *cache != '\0' ? fs::path(cache) : fs::path(home ? home : ".") / ".cache";
  return base / "springbok" / "dmlab_levels";
}

std::string FileName(std::string_view key) {
  return absl::StrReplaceAll(key, {{"/", "_"}}) + ".map";
}

// An entry is the map and then this. DMLab exits the process over a damaged one.
std::string Checksum(std::string_view map) {
  return absl::StrFormat("%08x", static_cast<uint32_t>(absl::ComputeCrc32c(map)));
}

}  // namespace

LevelCache::LevelCache(const std::string& folder)
    : folder_(folder.empty() ? DefaultFolder() : fs::path(folder)) {}

LevelCacheParams LevelCache::params() {
  return {[](void* self, const char* const*, int, const char* key, const char* pk3) {
            return static_cast<LevelCache*>(self)->Fetch(key, pk3);
          },
          [](void* self, const char* const*, int, const char* key, const char* pk3) {
            static_cast<LevelCache*>(self)->Write(key, pk3);
          },
          this};
}

bool LevelCache::Fetch(std::string_view key, const fs::path& pk3) const {
  const absl::StatusOr<std::string> entry = ReadFile(folder_ / FileName(key), kLargestMap);
  if (!entry.ok() || entry->size() <= kChecksumDigits) return false;
  const std::string_view map(entry->data(), entry->size() - kChecksumDigits);
  std::error_code ignored;
  fs::create_directories(pk3.parent_path(), ignored);
  return entry->ends_with(Checksum(map)) && (std::ofstream(pk3) << map).flush().good();
}

void LevelCache::Write(std::string_view key, const fs::path& pk3) {
  const absl::Status status = Store(key, pk3);
  if (status.ok() || std::exchange(warned_, true)) return;
  LOG(WARNING) << "maps are not being kept in --dmlab_cache: " << status.message();
}

absl::Status LevelCache::Store(std::string_view key, const fs::path& pk3) const {
  SB_ASSIGN_OR_RETURN(const std::string map, ReadFile(pk3, kLargestMap));
  // Two actors may compile one map at once, so each writes in a folder of its own.
  std::error_code error;
  fs::create_directories(folder_, error);
  SB_ASSIGN_OR_RETURN(const ScratchFolder own, ScratchFolder::Make(folder_));
  if (fs::space(folder_, error).available < kBytesLeftFree)
    return Failure("its disk is nearly full");
  SB_RETURN_IF_ERROR(WriteFileAtomically(own.path() / "entry", map + Checksum(map)));
  fs::rename(own.path() / "entry", folder_ / FileName(key), error);
  return error ? Failure(error.message()) : absl::OkStatus();
}

}  // namespace springbok::dmlab
