#include "learner/inbox.h"

#include <sys/eventfd.h>

#include <bit>
#include <cmath>
#include <utility>

#include "absl/log/log.h"
#include "common/text.h"

namespace springbok {
namespace {

double SaneSeconds(double seconds) { return seconds > 0 && seconds < 1e9 ? seconds : 0; }

}  // namespace

Traffic& Traffic::operator+=(const Traffic& other) {
  actors += other.actors;
  playing += other.playing;
  refused += other.refused;
  stale += other.stale;
  heartbeats += other.heartbeats;
  unrolls += other.unrolls;
  bytes += other.bytes;
  actor_busy_seconds += other.actor_busy_seconds;
  actor_idle_seconds += other.actor_idle_seconds;
  games += other.games;
  return *this;
}

Inbox::Inbox(std::optional<Spec> spec)
    : wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), spec_(std::move(spec)) {}

std::optional<Spec> Inbox::AwaitSpec(double seconds) const {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                    [&] { return spec_.has_value(); });
  return spec_;
}

std::vector<ReceivedUnroll> Inbox::Take(int count, double seconds) {
  std::unique_lock lock(mutex_);
  const auto enough = [&] { return std::ssize(unrolls_) >= count; };
  if (!changed_.wait_for(lock, std::chrono::duration<double>(seconds), enough)) return {};
  std::vector<ReceivedUnroll> taken(std::move_iterator(unrolls_.begin()),
                                    std::move_iterator(unrolls_.begin() + count));
  unrolls_.erase(unrolls_.begin(), unrolls_.begin() + count);
  Wake();
  return taken;
}

std::vector<ReceivedEpisode> Inbox::TakeEpisodes() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(episodes_, {});
}

std::map<int, std::string> Inbox::TakeLeftOut() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(left_out_, {});
}

absl::Status Inbox::CheckHasActors() const {
  const std::scoped_lock lock(mutex_);
  return traffic_.actors > 0 ? absl::OkStatus() : given_up_;
}

void Inbox::Publish(Publication weights) {
  const std::scoped_lock lock(mutex_);
  if (publications_) publications_->push_back(weights);
  // Where only the latest counts, only the first can unblock a credit.
  if (publications_ || weights_.bytes == nullptr) Wake();
  weights_ = std::move(weights);
}

Traffic Inbox::traffic() const {
  const std::scoped_lock lock(mutex_);
  return traffic_;
}

absl::Status Inbox::failure(int actor) const {
  const std::scoped_lock lock(mutex_);
  const auto found = failures_.find(actor);
  return found == failures_.end() ? absl::OkStatus() : found->second;
}

void Inbox::Refuse(std::string_view what, std::string_view why) {
  const std::scoped_lock lock(mutex_);
  const auto count = static_cast<uint64_t>(++traffic_.refused);
  if (count <= 8 || std::has_single_bit(count)) {
    LOG(WARNING) << "refused " << what << ": " << Printable(why) << " (" << count << " so far)";
  }
}

void Inbox::Wake() { eventfd_write(wake_.get(), 1); }

void Inbox::ClearWake() {
  eventfd_t count = 0;
  eventfd_read(wake_.get(), &count);
}

Spec Inbox::Agree(const Spec& spec) {
  const std::scoped_lock lock(mutex_);
  if (!spec_) spec_ = spec;
  changed_.notify_all();
  return *spec_;
}

void Inbox::Deliver(Delivery delivery) {
  auto& [actor, rollout, bytes] = delivery;
  const std::scoped_lock lock(mutex_);
  for (wire::Unroll& unroll : *rollout.mutable_unrolls()) {
    unrolls_.push_back({actor, std::make_unique<wire::Unroll>(std::move(unroll))});
  }
  for (const wire::Episode& episode : rollout.episodes()) {
    if (std::isfinite(episode.score())) {
      episodes_.push_back(
          {actor, episode.task_id(), episode.seed(), episode.score(), episode.steps()});
    }
  }
  traffic_.unrolls += rollout.unrolls_size();
  traffic_.bytes += static_cast<int64_t>(bytes);
  traffic_.actor_busy_seconds += SaneSeconds(rollout.busy_seconds());
  traffic_.actor_idle_seconds += SaneSeconds(rollout.idle_seconds());
  traffic_.games += {rollout.commands(), rollout.rejected_commands(), rollout.action_errors(),
                     rollout.hidden_entities()};
  given_up_ = absl::OkStatus();
  changed_.notify_all();
}

void Inbox::LeaveOut(int task, std::string reason) {
  const std::scoped_lock lock(mutex_);
  left_out_[task] = std::move(reason);
}

void Inbox::CountHeartbeat() {
  const std::scoped_lock lock(mutex_);
  ++traffic_.heartbeats;
}

void Inbox::RecordFailure(int actor, absl::Status failure, bool for_good) {
  const std::scoped_lock lock(mutex_);
  if (for_good) given_up_ = failure;
  failures_[actor] = std::move(failure);
}

void Inbox::SetActors(int connected, int playing) {
  queries_.SetPlaying(playing);
  const std::scoped_lock lock(mutex_);
  traffic_.actors = connected;
  traffic_.playing = playing;
}

void Inbox::CountStale(int unrolls) {
  const std::scoped_lock lock(mutex_);
  traffic_.stale += unrolls;
}

void Inbox::ListActors(std::vector<ActorInfo> actors) {
  const std::scoped_lock lock(mutex_);
  actors_ = std::move(actors);
}

void Inbox::ListTasksElsewhere(std::vector<int> tasks) {
  const std::scoped_lock lock(mutex_);
  tasks_elsewhere_ = std::move(tasks);
}

std::vector<int> Inbox::tasks_elsewhere() const {
  const std::scoped_lock lock(mutex_);
  return tasks_elsewhere_;
}

std::vector<ActorInfo> Inbox::actors() const {
  const std::scoped_lock lock(mutex_);
  return actors_;
}

void Inbox::KeepPublications() {
  const std::scoped_lock lock(mutex_);
  publications_.emplace();
}

std::vector<Publication> Inbox::TakePublications() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(*publications_, {});
}

int64_t Inbox::queued() const {
  const std::scoped_lock lock(mutex_);
  return std::ssize(unrolls_);
}

Publication Inbox::weights() const {
  const std::scoped_lock lock(mutex_);
  return weights_;
}

}  // namespace springbok
