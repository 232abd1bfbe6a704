#include "learner/intake/actor_ids.h"

#include <algorithm>

namespace springbok {
namespace {

constexpr int kMaxId = 1 << 30;
constexpr size_t kMaxRemembered = 1 << 17;
// Long enough for an actor to reach the learner that it was passed on to, and for us to hear of it.
constexpr double kVacantSeconds = 3;

}  // namespace

int ActorIds::Assign(const std::string& peer, int wanted, double now) {
  if (picked_for_.size() > kMaxRemembered) picked_for_.clear();
  if (wanted < 0 && !picked_for_.contains(peer)) picked_for_[peer] = Pick(now);
  const int id = wanted < 0 ? picked_for_[peer] : wanted;
  next_ = std::max(next_, std::min(id, kMaxId) + 1);
  MarkSeen(id, now);
  return id;
}

void ActorIds::MarkSeen(int id, double now) {
  if (const auto ours = last_seen_.find(id); ours != last_seen_.end()) ours->second = now;
}

int ActorIds::Pick(double now) {
  for (const auto& [id, seen] : last_seen_) {
    if (now - seen > kVacantSeconds) return id;
  }
  last_seen_[next_] = now;
  return next_;
}

}  // namespace springbok
