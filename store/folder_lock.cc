#include "store/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <optional>

#include "absl/log/log.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/clock.h"
#include "common/signals.h"

namespace springbok {
namespace {

constexpr const char* kLockFile = ".lock";
constexpr const char* kOwnerFile = ".owner";
constexpr size_t kOwnerBytes = 4096;

// A text that is equal for processes which share a kernel and a process id namespace.
std::string ProcessSpace() {
  std::error_code ignored;
  return absl::StrCat(ReadFile("/proc/sys/kernel/random/boot_id", kOwnerBytes).value_or(""),
                      fs::read_symlink("/proc/self/ns/pid", ignored).string(), "\n");
}

// The owner's process id, if it is one that this process can see.
std::optional<pid_t> VisibleOwner(const fs::path& folder) {
  const std::string contents = ReadFile(folder / kOwnerFile, kOwnerBytes).value_or("");
  std::string_view text = contents;
  pid_t pid = 0;
  if (absl::ConsumePrefix(&text, ProcessSpace()) && absl::SimpleAtoi(text, &pid) && pid > 0)
    return pid;
  return std::nullopt;
}

bool OwnerIsDead(const fs::path& folder) {
  const std::optional<pid_t> pid = VisibleOwner(folder);
  return pid && kill(*pid, 0) != 0 && errno == ESRCH;
}

// Opening the file makes a network file system ask its server. On failure, errno has the cause.
std::optional<struct stat> FreshStat(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat info = {};
  if (file.get() < 0 || fstat(file.get(), &info) != 0) return std::nullopt;
  return info;
}

std::optional<absl::Time> RenewedAt(const fs::path& folder) {
  const std::optional<struct stat> info = FreshStat(folder / kOwnerFile);
  return info ? std::optional(absl::TimeFromTimespec(info->st_mtim)) : std::nullopt;
}

absl::Status InUse(const fs::path& folder) {
  return BadInput("--logdir=", folder.string(), " is in use by another run");
}

absl::Status CannotLock(const fs::path& folder) {
  const std::string cause = ErrnoText();
  return BadInput("cannot write to --logdir=", folder.string(), ": ", cause);
}

// Tries more than once, since IsRunning holds the lock for a moment.
bool IsLockedOut(const Descriptor& lock) {
  for (int tries = 1; flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == 3 || !Pause(kPollSeconds).ok()) return true;
  }
  return false;
}

// Returns once there is no live owner.
absl::Status AwaitOwnerGone(const fs::path& folder, double lease_seconds) {
  const std::optional<absl::Time> first = RenewedAt(folder);
  if (!first || OwnerIsDead(folder)) return absl::OkStatus();
  LOG(INFO) << "waiting up to " << lease_seconds << " seconds to see whether the run in "
            << folder.string() << " is still going";
  for (WaitClock clock; clock.Seconds() < lease_seconds;) {
    SB_RETURN_IF_ERROR(Pause(kPollSeconds));
    const std::optional<absl::Time> latest = RenewedAt(folder);
    if (!latest) break;
    if (latest != first) return InUse(folder);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<FolderLock>> FolderLock::Take(const fs::path& folder,
                                                             double lease_seconds) {
  Descriptor lock(open((folder / kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (lock.get() < 0) return CannotLock(folder);
  if (IsLockedOut(lock) && (!RenewedAt(folder) || VisibleOwner(folder))) return InUse(folder);
  const bool owned = RenewedAt(folder).has_value();
  if (owned) SB_RETURN_IF_ERROR(AwaitOwnerGone(folder, lease_seconds));
  // A file server keeps a dead machine's lock for a while, so a later try may succeed.
  if (IsLockedOut(lock))
    return Failure("--logdir=", folder.string(), " is still locked by a run that has gone silent");
  const fs::path path = folder / kOwnerFile;
  if (owned) unlink(path.c_str());
  Descriptor owner(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (owner.get() < 0) return errno == EEXIST ? InUse(folder) : CannotLock(folder);
  // Without this text, the next run only has to wait out the lease.
  dprintf(owner.get(), "%s%d\n", ProcessSpace().c_str(), getpid());
  return std::unique_ptr<FolderLock>(
      new FolderLock(path, std::move(owner), std::move(lock), lease_seconds));
}

FolderLock::FolderLock(fs::path owner_path, Descriptor owner, Descriptor lock, double lease_seconds)
    : owner_path_(std::move(owner_path)),
      owner_(std::move(owner)),
      lock_(std::move(lock)),
      renewer_([this, lease_seconds] {
        while (!released_.WaitForNotificationWithTimeout(absl::Seconds(lease_seconds / 10)))
          futimens(owner_.get(), nullptr);
      }) {}

FolderLock::~FolderLock() {
  released_.Notify();
  renewer_.join();
  if (held()) unlink(owner_path_.c_str());
}

// While our file is open, no other file can have its inode number.
bool FolderLock::held() const {
  const std::optional<struct stat> named = FreshStat(owner_path_);
  if (!named) return errno != ENOENT && errno != ENOTDIR && errno != ESTALE;
  struct stat own = {};
  return fstat(owner_.get(), &own) == 0 && own.st_dev == named->st_dev &&
         own.st_ino == named->st_ino;
}

bool IsRunning(const fs::path& logdir) {
  const Descriptor lock(open((logdir / kLockFile).c_str(), O_RDONLY | O_CLOEXEC));
  if (lock.get() >= 0 && flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return true;
  const std::optional<absl::Time> renewed = RenewedAt(logdir);
  return renewed && absl::Now() - *renewed < absl::Seconds(kLeaseSeconds) && !OwnerIsDead(logdir);
}

}  // namespace springbok
