#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "common/files.h"
#include "envs/dmlab/abi.h"

namespace springbok::dmlab {

// One engine. The library keeps its state in globals, so each loads a private copy of the file.
// All still share OSMesa, which crashes when several threads use it at once, and in older versions
// gives contexts of one size the same buffer. So a process's engines take turns.
class Library {
 public:
  // Whatever `cache` points to must outlive the library.
  static absl::StatusOr<std::unique_ptr<Library>> Load(const fs::path& runfiles,
                                                       const LevelCacheParams& cache);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  template <typename Function, typename... Arguments>
  auto Call(Function Api::* function, Arguments... arguments) const {
    const std::scoped_lock lock(turn_);
    return (api_.*function)(context_, arguments...);
  }
  // DMLab's own words for the call that has just failed.
  std::string Error() const;
  // The index of an observation, or -1.
  int Find(std::string_view observation) const;

 private:
  Library() = default;
  absl::Status Open(const fs::path& file);
  absl::Status Connect(const fs::path& runfiles, const LevelCacheParams& cache);

  static inline std::mutex turn_;

  Descriptor copy_;
  std::string name_;
  void* handle_ = nullptr;
  Api api_ = {};
  void* context_ = nullptr;
};

}  // namespace springbok::dmlab
