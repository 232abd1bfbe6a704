#include "learner/task_numbers.h"

#include <algorithm>

namespace springbok {
namespace {

constexpr int kMaxTask = 1 << 30;
constexpr size_t kMaxRemembered = 1 << 17;
// Long enough for an actor to reach the learner that it was passed on to, and for us to hear of it.
constexpr double kVacantSeconds = 3;

}  // namespace

int TaskNumbers::For(const std::string& peer, int wanted, double now) {
  if (picked_for_.size() > kMaxRemembered) picked_for_.clear();
  if (wanted < 0 && !picked_for_.contains(peer)) picked_for_[peer] = Pick(now);
  const int task = wanted < 0 ? picked_for_[peer] : wanted;
  next_ = std::max(next_, std::min(task, kMaxTask) + 1);
  Saw(task, now);
  return task;
}

void TaskNumbers::Saw(int task, double now) {
  if (const auto ours = last_seen_.find(task); ours != last_seen_.end()) ours->second = now;
}

int TaskNumbers::Pick(double now) {
  for (const auto& [task, seen] : last_seen_) {
    if (now - seen > kVacantSeconds) return task;
  }
  last_seen_[next_] = now;
  return next_;
}

}  // namespace springbok
