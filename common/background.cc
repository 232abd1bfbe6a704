#include "common/background.h"

#include <pthread.h>
#include <sys/eventfd.h>

#include <new>
#include <utility>

#include "absl/strings/match.h"

namespace springbok {

absl::Status CatchExceptions(const std::function<absl::Status()>& work) try {
  return work();
} catch (const std::exception& error) {
  return StatusOf(error);
}

absl::Status StatusOf(const std::exception& error) {
  // LibTorch, oneDNN and ZeroMQ report a lack of memory with exception types of their own.
  const bool no_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                         absl::StrContains(error.what(), "allocate memory") ||
                         absl::StrContains(error.what(), "out of memory");
  // A status without a message needs no allocation.
  return no_memory ? absl::ResourceExhaustedError("") : FailureOf(error);
}

void FirstFailure::Record(const absl::Status& status) {
  if (status.ok()) return;
  const std::scoped_lock lock(mutex_);
  status_.Update(status);
  failed_ = true;
}

absl::Status FirstFailure::Check() const {
  if (!failed_) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  return status_;
}

BackgroundThread::BackgroundThread(const char* name, FirstFailure& failure,
                                   std::function<absl::Status()> work)
    : thread_([name, &failure, own = std::move(work)] {
        pthread_setname_np(pthread_self(), name);
        failure.Record(CatchExceptions(own));
      }) {}

PeriodicThread::PeriodicThread(const char* name, double seconds, FirstFailure& failure,
                               std::function<absl::Status()> work)
    : thread_(name, failure, [this, seconds, own = std::move(work)] {
        absl::Status status = own();
        while (status.ok() && Sleep(seconds)) status = own();
        return status;
      }) {}

PeriodicThread::~PeriodicThread() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_one();
}

void PeriodicThread::Wake() {
  const std::scoped_lock lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

bool PeriodicThread::Sleep(double seconds) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                    [this] { return stopping_ || woken_; });
  woken_ = false;
  return !stopping_;
}

Wakeup::Wakeup() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Wakeup::Signal() const { eventfd_write(event_.get(), 1); }

void Wakeup::Clear() const {
  eventfd_t count = 0;
  eventfd_read(event_.get(), &count);
}

}  // namespace springbok
