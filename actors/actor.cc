#include "actors/actor.h"

#include <optional>
#include <utility>

#include "absl/log/log.h"
#include "actors/link.h"
#include "actors/remote_policy.h"
#include "common/clock.h"
#include "common/events.h"
#include "proto/block_codec.h"
#include "proto/spec_codec.h"

namespace springbok {
namespace {

// Gives each environment the level that the learner has assigned to it.
absl::Status ChangeLevels(const wire::LearnerMessage::Credit& credit,
                          std::span<const LevelFactory> levels, RolloutBase& rollout,
                          std::map<int, std::string>& left_out) {
  for (int column = 0; const int level : credit.levels()) {
    if (column >= std::ssize(rollout.levels()) || level < 0 || level >= std::ssize(levels))
      return Failure(
          "the learner assigned a level or an environment that this actor does not have");
    if (level != rollout.levels()[column])
      SB_RETURN_IF_ERROR(rollout.Replace(column, levels, level, left_out));
    ++column;
  }
  return absl::OkStatus();
}

void EncodeLevels(const RolloutBase& rollout, const std::map<int, std::string>& left_out,
                  wire::ActorMessage::Rollout& out) {
  out.mutable_levels()->Assign(rollout.levels().begin(), rollout.levels().end());
  out.mutable_left_out()->insert(left_out.begin(), left_out.end());
  for (const Episode& episode : rollout.episodes()) out.add_ended(episode.player);
}

// Keeps those that the credit names, and loads those that are new from the frames that follow it.
absl::Status ChangeOpponents(const Link::Reply& reply, const ActingOptions& acting,
                             const Spec& spec, Opponents& opponents) {
  const Opponents before = std::exchange(opponents, {});
  auto frame = reply.more.begin();
  for (const wire::LearnerMessage::Opponent& named : reply.message.credit().opponents()) {
    Opponent& opponent = opponents[named.id()] = {.chance = named.chance(),
                                                  .exploring_share = named.exploring_share()};
    if (const auto known = before.find(named.id()); known != before.end()) {
      opponent.contender = known->second.contender;
    } else if (frame != reply.more.end()) {
      SB_ASSIGN_OR_RETURN(Contender loaded, acting.load_opponent(frame++->to_string_view(), spec));
      opponent.contender = std::make_shared<Contender>(std::move(loaded));
    } else {
      return Failure("the learner named an opponent that it has not sent");
    }
  }
  return absl::OkStatus();
}

// One rollout for each credit. Without a policy of its own the actor asks the learner. Returns
// only with an error; see Link for those.
absl::Status Play(Link& link, const ActingOptions& acting, RolloutBase& rollout,
                  std::optional<LocalPolicy>& local, Opponents& opponents) {
  const std::span<const LevelFactory> levels = acting.levels;
  RemotePolicy remote(link);
  Policy& policy = local ? static_cast<Policy&>(*local) : remote;
  wire::ActorMessage message;
  for (double sent = 0;; sent = Now()) {
    SB_ASSIGN_OR_RETURN(Link::Reply reply, link.Await(wire::LearnerMessage::kCredit));
    const double granted = Now();
    const wire::LearnerMessage::Credit& credit = reply.message.credit();
    if (local && !reply.payload.empty()) {
      SB_RETURN_IF_ERROR(local->Load(reply.payload.to_string_view(), credit.bfloat16_matrices()));
      reply.payload.rebuild();
    }
    SB_RETURN_IF_ERROR(ChangeOpponents(reply, acting, rollout.batch().spec(), opponents));
    reply.more.clear();
    std::map<int, std::string> left_out;
    SB_RETURN_IF_ERROR(ChangeLevels(credit, levels, rollout, left_out));
    SB_RETURN_IF_ERROR(rollout.Run(policy));
    EncodeRollout(rollout, credit.weights_version(), *message.mutable_rollout());
    if (levels.size() > 1) EncodeLevels(rollout, left_out, *message.mutable_rollout());
    const double waited = remote.TakeWaitedSeconds();
    message.mutable_rollout()->set_idle_seconds(waited + (sent > 0 ? granted - sent : 0));
    message.mutable_rollout()->set_busy_seconds(Now() - granted - waited);
    SB_RETURN_IF_ERROR(link.Send(message));
    if (sent == 0) ReportDelivered();
  }
}

absl::Status JoinAndPlay(const ActorOptions& options, Link& link) {
  SB_ASSIGN_OR_RETURN(const wire::LearnerMessage::Settings settings, link.Join(options.actor_id));
  SB_ASSIGN_OR_RETURN(
      const ActingOptions acting,
      options.configure(link.actor_id(), {settings.flags().begin(), settings.flags().end()}));
  const Compute compute = ActingCompute(acting.precision);
  const Heartbeat heartbeat = [&] { return link.KeepAlive(); };
  SB_ASSIGN_OR_RETURN(Players players,
                      MakePlayers(acting.levels, int64_t{link.actor_id()} * acting.environments,
                                  acting.environments, settings.seed(), heartbeat));
  SB_ASSIGN_OR_RETURN(const Plan plan, MakePlan(players.spec, acting.model));
  const LeftOutLevels left_out = players.left_out;
  const int seats = players.seats;
  Opponents opponents;
  const std::unique_ptr<RolloutBase> rollout =
      MakeRollout(std::move(players), RolloutOptionsOf(acting, plan), opponents);
  std::optional<LocalPolicy> policy;
  if (acting.inference == Inference::kActor) policy.emplace(plan, compute);

  wire::ActorMessage ready;
  *ready.mutable_ready()->mutable_spec() = EncodeSpec(plan.spec);
  ready.mutable_ready()->set_environments(acting.environments);
  ready.mutable_ready()->mutable_left_out()->insert(left_out.begin(), left_out.end());
  ready.mutable_ready()->set_seats(seats);
  ready.mutable_ready()->mutable_levels()->Assign(rollout->levels().begin(),
                                                  rollout->levels().end());
  SB_RETURN_IF_ERROR(link.Send(ready));
  return Play(link, acting, *rollout, policy, opponents);
}

void SayFailed(Link& link, const absl::Status& failure, bool for_good) {
  wire::ActorMessage message;
  message.mutable_failed()->set_reason(std::string(failure.message()));
  message.mutable_failed()->set_bad_input(absl::IsInvalidArgument(failure));
  message.mutable_failed()->set_for_good(for_good);
  link.Send(message).IgnoreError();
}

}  // namespace

void EncodeRollout(const RolloutBase& rollout, int64_t version, wire::ActorMessage::Rollout& out) {
  // Clearing the message would free the block, whose memory can be used again.
  std::unique_ptr<wire::Block> block(out.release_block());
  out.Clear();
  out.set_allocated_block(block.release());
  EncodeBlock(rollout.batch(), rollout.Unrolls(), Compression::kLz4, *out.mutable_block());
  out.set_weights_version(version);
  for (const Episode& episode : rollout.episodes()) {
    wire::Episode& message = *out.add_episodes();
    message.set_level(episode.level_id);
    message.set_seed(episode.seed);
    message.set_score(episode.score);
    message.set_steps(episode.steps);
    if (episode.contest) {
      message.mutable_contest()->set_opponent(episode.contest->opponent);
      message.mutable_contest()->set_lead(episode.contest->lead);
    }
    for (const auto& [key, value] : episode.info) {
      wire::Episode::Number& number = *message.add_info();
      number.set_key(key);
      number.set_value(value);
    }
  }
  out.set_commands(rollout.counts().commands);
  out.set_rejected_commands(rollout.counts().rejected_commands);
  out.set_action_errors(rollout.counts().action_errors);
  out.set_hidden_entities(rollout.counts().hidden_entities);
}

absl::Status RunActor(const ActorOptions& options) {
  SB_ASSIGN_OR_RETURN(
      Link link, Link::Connect(options.learner_address, options.timeout_seconds, options.keys));
  absl::Status status;
  while (absl::IsAborted(status = JoinAndPlay(options, link))) {
    LOG(INFO) << "actor " << link.actor_id() << " is joining the learner again";
  }
  if (absl::IsOutOfRange(status) || absl::IsCancelled(status)) link.Abandon();
  if (absl::IsOutOfRange(status)) return absl::OkStatus();
  if (!absl::IsCancelled(status)) SayFailed(link, status, /*for_good=*/false);
  return status;
}

void GiveUp(const ActorOptions& options, const absl::Status& failure) {
  constexpr double kPatienceSeconds = 10;
  absl::StatusOr<Link> link =
      Link::Connect(options.learner_address, kPatienceSeconds, options.keys);
  if (link.ok() && link->Join(options.actor_id).ok()) SayFailed(*link, failure, /*for_good=*/true);
}

}  // namespace springbok
