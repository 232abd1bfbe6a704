#include "learner/sync/coordinator.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "common/clock.h"
#include "common/signals.h"
#include "store/json.h"

namespace springbok {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunDescription, settings, counters, stop_at_frames)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandCounts, commands, rejected_commands, action_errors,
                                   hidden_entities)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Traffic, refused, stale, heartbeats, unrolls, bytes,
                                   actor_busy_seconds, actor_idle_seconds, games)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ActorInfo, id, learner, environments, unrolls, lag,
                                   silent_seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EpisodeRecord, actor, level, seed, score, steps, info)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ActorReport, traffic, connected, actors, episodes, left_out)

namespace {

using Json = nlohmann::json;

constexpr double kVoteSeconds = 0.5;

// Unlike JSON text, MessagePack takes strings that are not UTF-8.
std::string ToMessagePack(const Json& value) {
  std::string bytes;
  Json::to_msgpack(value, bytes);
  return bytes;
}

void MergeReport(ActorReport own, ActorReport& total) {
  total.traffic += own.traffic;
  total.connected += own.connected;
  std::ranges::move(own.actors, std::back_inserter(total.actors));
  std::ranges::move(own.episodes, std::back_inserter(total.episodes));
  total.left_out.merge(own.left_out);
}

// The error in a learner's vote, under its name. Also adopts the signal that stopped it, if any.
absl::Status ErrorInVote(const Json& vote, int rank) {
  if (!vote.contains("error")) return absl::OkStatus();
  const auto [code, message, signal] = vote["error"].get<std::tuple<int, std::string, int>>();
  AdoptStopSignal(signal);
  // An error that an earlier vote has shared has its learner's name already.
  return {static_cast<absl::StatusCode>(code), message.starts_with("learner ")
                                                   ? message
                                                   : absl::StrCat("learner ", rank, ": ", message)};
}

}  // namespace

RunDescription BroadcastRun(Group& group, const RunDescription& own) {
  return Json::from_msgpack(group.Broadcast(ToMessagePack(own)));
}

absl::StatusOr<bool> Coordinator::AllReady(bool ready) {
  if (group_ == nullptr || (!ready && Now() - voted_at_ < kVoteSeconds)) return ready;
  return Vote(ready, absl::OkStatus(), /*stopping=*/false);
}

absl::Status Coordinator::StopTraining(const absl::Status& status) {
  return any_stopped_ ? status : ShareOutcome(status);
}

absl::Status Coordinator::ShareOutcome(const absl::Status& status) {
  return group_ ? Vote(/*ready=*/false, status, /*stopping=*/true).status() : status;
}

absl::StatusOr<bool> Coordinator::Vote(bool ready, const absl::Status& status, bool stopping) {
  Json own = {{"ready", ready},
              {"stopping", stopping},
              {"wants_reports", Now() - gathered_at_ > kVoteSeconds}};
  if (!status.ok()) own["error"] = {status.raw_code(), std::string(status.message()), StopSignal()};
  absl::Status first_error;
  bool wants_reports = false;
  for (int rank = 0; const std::string& bytes : group_->Exchange(ToMessagePack(own))) {
    const Json vote = Json::from_msgpack(bytes);
    ready &= vote["ready"].get<bool>();
    any_stopped_ |= vote["stopping"].get<bool>();
    wants_reports |= vote["wants_reports"].get<bool>();
    const absl::Status error = ErrorInVote(vote, rank++);
    // A failure matters more than a stop signal.
    if (!error.ok() && absl::IsCancelled(first_error)) first_error = absl::OkStatus();
    first_error.Update(error);
  }
  if (wants_reports || any_stopped_) GatherReports();
  voted_at_ = Now();
  SB_RETURN_IF_ERROR(first_error);
  return ready;
}

void Coordinator::GatherReports() {
  gathered_.traffic = {};
  gathered_.connected = 0;
  gathered_.actors.clear();
  for (const std::string& bytes : group_->Exchange(ToMessagePack(TakeOwnReport())))
    MergeReport(Json::from_msgpack(bytes), gathered_);
  std::vector<int> remote;
  for (const ActorInfo& actor : gathered_.actors) {
    if (actor.learner != rank()) remote.push_back(actor.id);
  }
  actors_.SetRemoteIds(std::move(remote));
  gathered_at_ = Now();
}

ActorReport Coordinator::TakeReport() {
  if (group_ == nullptr) return TakeOwnReport();
  return {gathered_.traffic, gathered_.connected, gathered_.actors,
          std::exchange(gathered_.episodes, {}), std::exchange(gathered_.left_out, {})};
}

ActorReport Coordinator::TakeOwnReport() {
  ActorReport report = statistics_.TakeReport();
  report.connected = actors_.counts().connected;
  report.actors = actors_.own();
  return report;
}

}  // namespace springbok
