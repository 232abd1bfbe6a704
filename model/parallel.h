// Sharing a network's work among threads.
#pragma once

#include <functional>
#include <memory>

namespace c10 {
class ThreadPool;
}

namespace springbok {

// How many threads the calling thread's operations may use.
int AllowedThreads();

// Runs `work(0)` to `work(count - 1)` on a thread each. Operations inside them are single-threaded.
void InParallel(int count, const std::function<void(int)>& work);

// For work of a few milliseconds, on cores that actors use too. OpenMP would wait for each of its
// threads to get a core. Here the caller does whatever no helper has begun.
class Helpers {
 public:
  explicit Helpers(int threads);  // With the caller.
  ~Helpers();

  // Runs `work(0)` to `work(count - 1)`, which must not start threads of OpenMP's.
  void Share(int count, const std::function<void(int)>& work);

 private:
  int helpers_;
  std::unique_ptr<c10::ThreadPool> pool_;
};

// While this lives, the calling thread's operations use so many threads.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int before_;
};

}  // namespace springbok
