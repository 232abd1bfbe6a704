#pragma once

#include <deque>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "proto/wire.pb.h"

namespace springbok {

struct Query {
  std::string peer;
  wire::ActorMessage::Query message;
};

struct Answer {
  std::string peer;
  wire::LearnerMessage message;  // An answer or a refusal.
};

// Between the intake thread and the inference thread. Thread-safe.
class QueryQueue {
 public:
  void Push(Query query);
  // How many actors could be asking.
  void SetPlaying(int actors);
  // Waits for a first query. Then waits until there are `rows` observations, or every playing actor
  // has asked, or `seconds` have passed. Returns no more than `rows` of them, unless one query
  // alone has more, and nothing once closed.
  std::vector<Query> TakeBatch(int rows, double seconds);
  void Close();

  void PushAnswers(std::vector<Answer> answers);
  std::vector<Answer> TakeAnswers();

 private:
  absl::Mutex mutex_;
  std::deque<Query> queries_ ABSL_GUARDED_BY(mutex_);
  int rows_ ABSL_GUARDED_BY(mutex_) = 0;
  int playing_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<Answer> answers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace springbok
