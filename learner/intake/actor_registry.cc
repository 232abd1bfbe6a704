#include "learner/intake/actor_registry.h"

#include <utility>

namespace springbok {

Spec ActorRegistry::AgreeOnSpec(const Spec& offered) {
  const std::scoped_lock lock(mutex_);
  if (!spec_) spec_ = offered;
  spec_known_.notify_all();
  return *spec_;
}

std::optional<Spec> ActorRegistry::AwaitSpec(double seconds) const {
  std::unique_lock lock(mutex_);
  spec_known_.wait_for(lock, std::chrono::duration<double>(seconds),
                       [this] { return spec_.has_value(); });
  return spec_;
}

void ActorRegistry::SetCounts(ActorCounts counts) {
  const std::scoped_lock lock(mutex_);
  counts_ = counts;
}

ActorCounts ActorRegistry::counts() const {
  const std::scoped_lock lock(mutex_);
  return counts_;
}

void ActorRegistry::SetOwn(std::vector<ActorInfo> actors) {
  const std::scoped_lock lock(mutex_);
  own_ = std::move(actors);
}

std::vector<ActorInfo> ActorRegistry::own() const {
  const std::scoped_lock lock(mutex_);
  return own_;
}

void ActorRegistry::SetRemoteIds(std::vector<int> ids) {
  const std::scoped_lock lock(mutex_);
  remote_ids_ = std::move(ids);
}

std::vector<int> ActorRegistry::remote_ids() const {
  const std::scoped_lock lock(mutex_);
  return remote_ids_;
}

void ActorRegistry::RecordGiveUp(absl::Status failure) {
  const std::scoped_lock lock(mutex_);
  given_up_ = std::move(failure);
}

absl::Status ActorRegistry::CheckAnyLeft() const {
  const std::scoped_lock lock(mutex_);
  return counts_.connected > 0 ? absl::OkStatus() : given_up_;
}

}  // namespace springbok
