#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "common/background.h"
#include "proto/block_codec.h"

namespace springbok {

struct Query {
  std::string peer;
  wire::Block block;  // One observation of each of the actor's environments.

  int rows() const { return ColumnsOf(block); }
};

struct Answer {
  std::string peer;
  wire::LearnerMessage message;  // An answer or a refusal.
};

// Between the intake thread and the inference thread. Thread-safe.
class QueryQueue {
 public:
  // `answered` is signalled when there are answers to take.
  explicit QueryQueue(const Wakeup& answered) : answered_(answered) {}

  void Push(Query query);
  // How many actors could be asking.
  void SetPlaying(int actors);
  // Waits for a first query. Then waits until there are `rows` observations, or every playing actor
  // has asked, or `seconds` have passed. Returns no more than `rows` of them, unless one query
  // alone has more, and nothing once closed.
  std::vector<Query> TakeBatch(int rows, double seconds);
  void Close();
  bool closed() const;

  void PushAnswers(std::vector<Answer> answers);
  std::vector<Answer> TakeAnswers();

 private:
  const Wakeup& answered_;
  mutable std::mutex mutex_;  // Guards all below.
  std::condition_variable changed_;
  std::deque<Query> queries_;
  int rows_ = 0;
  int playing_ = 0;
  bool closed_ = false;
  std::vector<Answer> answers_;
};

}  // namespace springbok
