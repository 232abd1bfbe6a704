// Keeps a folder to one run, on any file system.
//
// flock may be missing, or may hold on one machine only. So the holder also creates a file, .owner,
// and touches it ten times in each lease. Another process takes the folder once the holder is known
// to be dead, or has not touched the file for a whole lease. No two clocks are compared for that.
#pragma once

#include <memory>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "common/files.h"

namespace springbok {

inline constexpr double kLeaseSeconds = 10;

class FolderLock {
 public:
  static absl::StatusOr<std::unique_ptr<FolderLock>> Take(const fs::path& folder,
                                                          double lease_seconds = kLeaseSeconds);
  ~FolderLock();

  // False once the path leads to another folder or to none, or another process has taken it.
  bool held() const;

 private:
  FolderLock(fs::path owner_path, Descriptor owner, Descriptor lock, double lease_seconds);

  fs::path owner_path_;
  Descriptor owner_;
  Descriptor lock_;
  absl::Notification released_;
  std::thread renewer_;
};

// Whether a process seems to be training there. Does not wait.
bool IsRunning(const fs::path& logdir);

}  // namespace springbok
