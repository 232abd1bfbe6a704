// Threads that work beside a main loop, and the way in which their failures reach it.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "common/files.h"

namespace springbok {

// Runs `work` and turns what it throws into a status. A lack of memory becomes kResourceExhausted.
absl::Status CatchExceptions(const std::function<absl::Status()>& work);
absl::Status StatusOf(const std::exception& error);

// Keeps the first error that any thread records. Thread-safe.
class FirstFailure {
 public:
  void Record(const absl::Status& status);
  // Takes no lock while there is no error.
  absl::Status Check() const;

 private:
  std::atomic<bool> failed_ = false;
  mutable std::mutex mutex_;  // Guards the status.
  absl::Status status_;
};

// A named thread whose error or exception goes to `failure`. The destructor joins it, so the owner
// must first make `work` return.
class BackgroundThread {
 public:
  BackgroundThread(const char* name, FirstFailure& failure, std::function<absl::Status()> work);
  ~BackgroundThread() { thread_.join(); }

 private:
  std::thread thread_;
};

// Calls `work` on a thread of its own, at once and then after each pause of `seconds`, until it
// fails or this object is destroyed.
class PeriodicThread {
 public:
  PeriodicThread(const char* name, double seconds, FirstFailure& failure,
                 std::function<absl::Status()> work);
  ~PeriodicThread();

  // Cuts the present or the next pause short.
  void Wake();

 private:
  // Returns false once the thread should end.
  bool Sleep(double seconds);

  std::mutex mutex_;  // Guards the two flags.
  std::condition_variable changed_;
  bool woken_ = false;
  bool stopping_ = false;
  BackgroundThread thread_;
};

// Wakes a thread that waits in poll(). Thread-safe.
class Wakeup {
 public:
  Wakeup();

  // Readable from Signal until Clear.
  int fd() const { return event_.get(); }
  void Signal() const;
  void Clear() const;

 private:
  Descriptor event_;
};

}  // namespace springbok
