#include "learner/intake/query_queue.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace springbok {

void QueryQueue::Push(Query query) {
  const std::scoped_lock lock(mutex_);
  rows_ += query.rows();
  queries_.push_back(std::move(query));
  changed_.notify_all();
}

void QueryQueue::SetPlaying(int actors) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(playing_, actors) > actors && !queries_.empty()) changed_.notify_all();
}

std::vector<Query> QueryQueue::TakeBatch(int rows, double seconds) {
  std::unique_lock lock(mutex_);
  const auto any = [&] { return closed_ || !queries_.empty(); };
  const auto enough = [&] { return closed_ || rows_ >= rows || std::ssize(queries_) >= playing_; };
  changed_.wait(lock, any);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds), enough);
  std::vector<Query> batch;
  for (; !closed_ && !queries_.empty(); queries_.pop_front()) {
    const int size = queries_.front().rows();
    if (size > rows && !batch.empty()) break;
    rows -= size;
    rows_ -= size;
    batch.push_back(std::move(queries_.front()));
  }
  return batch;
}

void QueryQueue::Close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

bool QueryQueue::closed() const {
  const std::scoped_lock lock(mutex_);
  return closed_;
}

void QueryQueue::PushAnswers(std::vector<Answer> answers) {
  const std::scoped_lock lock(mutex_);
  std::ranges::move(answers, std::back_inserter(answers_));
  answered_.Signal();
}

std::vector<Answer> QueryQueue::TakeAnswers() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(answers_, {});
}

}  // namespace springbok
