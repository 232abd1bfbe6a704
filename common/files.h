#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/status.h"

namespace springbok {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  // Gives up the descriptor without closing it.
  void Release() { fd_ = -1; }

 private:
  int fd_;
};

// The text of `errno`.
std::string ErrnoText();

// Refuses a file longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes);

// kCached is quicker, but does not outlast a loss of power.
enum class Durability { kSynced, kCached };

// Afterwards, and after a crash at any moment, `path` holds all of `contents` or what it held
// before.
absl::Status WriteFileAtomically(const fs::path& path, std::string_view contents,
                                 Durability durability = Durability::kSynced);

// A file that only grows.
class AppendFile {
 public:
  static absl::StatusOr<AppendFile> Open(const fs::path& path);
  // If the file was never opened, discards the bytes and succeeds.
  absl::Status Append(std::string_view bytes);

 private:
  fs::path path_;
  Descriptor file_;
};

// A new folder that is removed, with all in it, when this object goes.
class ScratchFolder {
 public:
  // Without a `parent`, among the system's temporary files.
  static absl::StatusOr<ScratchFolder> Make(fs::path parent = {});
  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~ScratchFolder();

  const fs::path& path() const { return path_; }

 private:
  explicit ScratchFolder(fs::path path) : path_(std::move(path)) {}

  fs::path path_;
};

// What a folder holds; nothing if it cannot be read.
std::vector<fs::path> Children(const fs::path& folder);

// The running program's file.
fs::path ExecutablePath();
// The folder that holds the program's bin, lib and share folders.
fs::path InstallPrefix();

}  // namespace springbok
