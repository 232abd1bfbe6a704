#include "learner/intake/run_statistics.h"

#include <bit>
#include <cmath>
#include <utility>

#include "absl/log/log.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr uint64_t kRefusalsAlwaysShown = 8;

// A peer may send any number.
double SaneSeconds(double seconds) { return seconds > 0 && seconds < 1e9 ? seconds : 0; }

}  // namespace

void RunStatistics::AddRollout(int actor, const wire::ActorMessage::Rollout& rollout, int unrolls,
                               size_t bytes) {
  const std::scoped_lock lock(mutex_);
  MatchRecords records;
  for (const wire::Episode& episode : rollout.episodes()) {
    if (episode.has_contest()) records[episode.contest().opponent()].Add(episode.contest().lead());
    if (!std::isfinite(episode.score())) continue;
    report_.episodes.push_back(
        {actor, episode.level(), episode.seed(), episode.score(), episode.steps()});
    for (const wire::Episode::Number& number : episode.info()) {
      if (std::isfinite(number.value()))
        report_.episodes.back().info[ValidUtf8(number.key())] = number.value();
    }
  }
  if (!records.empty()) records_.emplace_back(report_.traffic.unrolls, std::move(records));
  report_.traffic += {.unrolls = unrolls,
                      .bytes = static_cast<int64_t>(bytes),
                      .actor_busy_seconds = SaneSeconds(rollout.busy_seconds()),
                      .actor_idle_seconds = SaneSeconds(rollout.idle_seconds()),
                      .games = {rollout.commands(), rollout.rejected_commands(),
                                rollout.action_errors(), rollout.hidden_entities()}};
}

void RunStatistics::CountStale(int unrolls) {
  const std::scoped_lock lock(mutex_);
  report_.traffic.stale += unrolls;
}

void RunStatistics::CountHeartbeat() {
  const std::scoped_lock lock(mutex_);
  ++report_.traffic.heartbeats;
}

void RunStatistics::Refuse(std::string_view what, std::string_view why) {
  std::unique_lock lock(mutex_);
  const auto count = static_cast<uint64_t>(++report_.traffic.refused);
  lock.unlock();
  if (count <= kRefusalsAlwaysShown || std::has_single_bit(count))
    LOG(WARNING) << "refused " << what << ": " << Printable(why) << " (" << count << " so far)";
}

void RunStatistics::LeaveOut(int level, std::string reason) {
  const std::scoped_lock lock(mutex_);
  report_.left_out[level] = std::move(reason);
}

Traffic RunStatistics::traffic() const {
  const std::scoped_lock lock(mutex_);
  return report_.traffic;
}

MatchRecords RunStatistics::TakeRecords(int64_t unrolls) {
  const std::scoped_lock lock(mutex_);
  MatchRecords total;
  for (; !records_.empty() && records_.front().first < unrolls; records_.pop_front()) {
    for (const auto& [id, record] : records_.front().second) total[id] += record;
  }
  return total;
}

ActorReport RunStatistics::TakeReport() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(report_, {.traffic = report_.traffic});
}

}  // namespace springbok
