#include "model/parallel.h"

#include <c10/core/thread_pool.h>
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <latch>
#include <vector>

namespace springbok {
namespace {

void RethrowAny(const std::vector<std::exception_ptr>& errors) {
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

// A helper that wakes late may still hold one, long after its `work` is gone.
struct SharedWork {
  SharedWork(int count, const std::function<void(int)>& call)
      : work(call), errors(count), unfinished(count) {}

  void TakeParts(int count) {
    for (int part = next++; part < count; part = next++) {
      try {
        work(part);
      } catch (...) {
        errors[part] = std::current_exception();
      }
      unfinished.count_down();
    }
  }

  const std::function<void(int)>& work;
  std::vector<std::exception_ptr> errors;
  std::atomic<int> next = 0;
  std::latch unfinished;
};

}  // namespace

int AllowedThreads() { return omp_get_max_threads(); }

ThreadLimit::ThreadLimit(int threads) : before_(AllowedThreads()) { omp_set_num_threads(threads); }

ThreadLimit::~ThreadLimit() { omp_set_num_threads(before_); }

void InParallel(int count, const std::function<void(int)>& work) {
  if (count == 1) return work(0);
  std::vector<std::exception_ptr> errors(count);
#pragma omp parallel for num_threads(count) schedule(static)
  for (int i = 0; i < count; ++i) {
    try {
      omp_set_num_threads(1);
      work(i);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  }
  RethrowAny(errors);
}

Helpers::Helpers(int threads) : helpers_(threads - 1) {}

Helpers::~Helpers() = default;

void Helpers::Share(int count, const std::function<void(int)>& work) {
  if (count == 1) return work(0);
  if (pool_ == nullptr && helpers_ > 0) pool_ = std::make_unique<c10::ThreadPool>(helpers_);
  const auto shared = std::make_shared<SharedWork>(count, work);
  for (int i = 0; i < std::min(helpers_, count - 1); ++i)
    pool_->run([shared, count] { shared->TakeParts(count); });
  shared->TakeParts(count);
  shared->unfinished.wait();
  RethrowAny(shared->errors);
}

}  // namespace springbok
