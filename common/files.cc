#include "common/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace springbok {
namespace {

absl::Status CannotWrite(const fs::path& path) {
  const std::string cause = ErrnoText();
  return Failure("cannot write ", path.string(), ": ", cause);
}

bool WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

bool Write(const fs::path& path, std::string_view contents, Durability durability) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  return file.get() >= 0 && WriteAll(file.get(), contents) &&
         (durability == Durability::kCached || fsync(file.get()) == 0);
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

std::string ErrnoText() { return std::generic_category().message(errno); }

absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto too_long = [&] {
    return BadInput(path.string(), " is longer than ", max_bytes, " bytes");
  };
  struct stat facts = {};
  if (file.get() >= 0 && fstat(file.get(), &facts) == 0 &&
      std::cmp_greater(facts.st_size, max_bytes))
    return too_long();
  std::string contents;
  std::array<char, 65536> block;
  while (file.get() >= 0) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count == 0) return contents;
    if (count < 0 && errno != EINTR) break;
    if (count > 0) contents.append(block.data(), count);
    if (contents.size() > max_bytes) return too_long();
  }
  const std::string cause = ErrnoText();
  return BadInput("cannot read ", path.string(), ": ", cause);
}

absl::Status WriteFileAtomically(const fs::path& path, std::string_view contents,
                                 Durability durability) {
  const fs::path temporary = path.parent_path() / ("." + path.filename().string() + ".tmp");
  if (!Write(temporary, contents, durability) || rename(temporary.c_str(), path.c_str()) != 0) {
    absl::Status error = CannotWrite(path);
    unlink(temporary.c_str());
    return error;
  }
  if (durability == Durability::kCached) return absl::OkStatus();
  // Sync the folder and ignore a failure: some network file systems cannot, and the file's contents
  // are already safe.
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const Descriptor directory(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (directory.get() >= 0) fsync(directory.get());
  return absl::OkStatus();
}

absl::StatusOr<AppendFile> AppendFile::Open(const fs::path& path) {
  AppendFile file;
  file.path_ = path;
  file.file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file.file_.get() < 0) return CannotWrite(path);
  return file;
}

absl::Status AppendFile::Append(std::string_view bytes) {
  return path_.empty() || WriteAll(file_.get(), bytes) ? absl::OkStatus() : CannotWrite(path_);
}

absl::StatusOr<ScratchFolder> ScratchFolder::Make(fs::path parent) {
  std::error_code error;
  if (parent.empty()) parent = fs::temp_directory_path(error);
  if (error) return Failure("there is no folder for temporary files: ", error.message());
  std::string name = (parent / "springbok-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) return CannotWrite(parent);
  return ScratchFolder(name);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

std::vector<fs::path> Children(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    children.push_back(it->path());
  }
  return children;
}

fs::path InstallPrefix() { return ExecutablePath().parent_path().parent_path(); }

fs::path ExecutablePath() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored);
}

}  // namespace springbok
