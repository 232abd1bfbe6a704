#include "learner/query_queue.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace springbok {

void QueryQueue::Push(Query query) {
  const absl::MutexLock lock(mutex_);
  rows_ += query.message.observations_size();
  queries_.push_back(std::move(query));
}

void QueryQueue::SetPlaying(int actors) {
  const absl::MutexLock lock(mutex_);
  playing_ = actors;
}

std::vector<Query> QueryQueue::TakeBatch(int rows, double seconds) {
  const absl::MutexLock lock(mutex_);
  const auto any = [&] { return closed_ || !queries_.empty(); };
  const auto enough = [&] { return closed_ || rows_ >= rows || std::ssize(queries_) >= playing_; };
  mutex_.Await(absl::Condition(&any));
  mutex_.AwaitWithTimeout(absl::Condition(&enough), absl::Seconds(seconds));
  std::vector<Query> batch;
  for (; !closed_ && !queries_.empty(); queries_.pop_front()) {
    const int size = queries_.front().message.observations_size();
    if (size > rows && !batch.empty()) break;
    rows -= size;
    rows_ -= size;
    batch.push_back(std::move(queries_.front()));
  }
  return batch;
}

void QueryQueue::Close() {
  const absl::MutexLock lock(mutex_);
  closed_ = true;
}

void QueryQueue::PushAnswers(std::vector<Answer> answers) {
  const absl::MutexLock lock(mutex_);
  std::ranges::move(answers, std::back_inserter(answers_));
}

std::vector<Answer> QueryQueue::TakeAnswers() {
  const absl::MutexLock lock(mutex_);
  return std::exchange(answers_, {});
}

}  // namespace springbok
