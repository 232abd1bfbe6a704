#include "learner/council.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "common/clock.h"
#include "common/signals.h"
#include "learner/json.h"

namespace springbok {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Charter, settings, counters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandCounts, commands, rejected_commands, action_errors,
                                   hidden_entities)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traffic, actors, playing, refused, stale, heartbeats, unrolls,
                                   bytes, actor_busy_seconds, actor_idle_seconds, games)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ReceivedEpisode, actor, task, seed, score, steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(News, traffic, actors, episodes, left_out)

namespace {

using Json = nlohmann::json;

constexpr double kVoteSeconds = 0.5;

// MessagePack takes text that is not UTF-8.
std::string Pack(const Json& value) {
  std::string bytes;
  Json::to_msgpack(value, bytes);
  return bytes;
}

void Add(News own, News& total) {
  total.traffic += own.traffic;
  std::ranges::move(own.actors, std::back_inserter(total.actors));
  std::ranges::move(own.episodes, std::back_inserter(total.episodes));
  total.left_out.merge(own.left_out);
}

}  // namespace

Charter ShareCharter(Group& group, const Charter& own) {
  return Json::from_msgpack(group.Broadcast(Pack(own)));
}

absl::StatusOr<bool> Council::Vote(bool ready) {
  if (group_ == nullptr || (!ready && Now() - voted_at_ < kVoteSeconds)) return ready;
  return Cast(ready, absl::OkStatus(), /*last=*/false);
}

absl::Status Council::Adjourn(const absl::Status& status) {
  return adjourned_ ? status : Conclude(status);
}

absl::Status Council::Conclude(const absl::Status& status) {
  return group_ ? Cast(/*ready=*/false, status, /*last=*/true).status() : status;
}

absl::StatusOr<bool> Council::Cast(bool ready, const absl::Status& status, bool last) {
  Json own = {
      {"ready", ready}, {"last", last}, {"wants_news", Now() - reported_at_ > kVoteSeconds}};
  if (!status.ok()) own["error"] = {status.raw_code(), std::string(status.message()), StopSignal()};
  absl::Status verdict;
  bool wants_news = false;
  for (int rank = 0; const std::string& bytes : group_->Exchange(Pack(own))) {
    const Json ballot = Json::from_msgpack(bytes);
    ready &= ballot["ready"].get<bool>();
    adjourned_ |= ballot["last"].get<bool>();
    wants_news |= ballot["wants_news"].get<bool>();
    if (ballot.contains("error")) {
      const auto [code, message, signal] = ballot["error"].get<std::tuple<int, std::string, int>>();
      AdoptStopSignal(signal);
      // A failure matters more than a stop.
      if (absl::IsCancelled(verdict)) verdict = absl::OkStatus();
      verdict.Update({static_cast<absl::StatusCode>(code),
                      message.starts_with("learner ")
                          ? message
                          : absl::StrCat("learner ", rank, ": ", message)});
    }
    ++rank;
  }
  if (wants_news || adjourned_) GatherNews();
  voted_at_ = Now();
  SB_RETURN_IF_ERROR(verdict);
  return ready;
}

void Council::GatherNews() {
  gathered_.traffic = {};
  gathered_.actors.clear();
  for (const std::string& bytes : group_->Exchange(Pack(OwnNews()))) {
    Add(Json::from_msgpack(bytes), gathered_);
  }
  std::vector<int> elsewhere;
  for (const ActorInfo& actor : gathered_.actors) {
    if (actor.learner != rank()) elsewhere.push_back(actor.task);
  }
  inbox_.ListTasksElsewhere(std::move(elsewhere));
  reported_at_ = Now();
}

News Council::TakeNews() {
  if (group_ == nullptr) return OwnNews();
  return {gathered_.traffic, gathered_.actors, std::exchange(gathered_.episodes, {}),
          std::exchange(gathered_.left_out, {})};
}

News Council::OwnNews() {
  return {inbox_.traffic(), inbox_.actors(), inbox_.TakeEpisodes(), inbox_.TakeLeftOut()};
}

}  // namespace springbok
