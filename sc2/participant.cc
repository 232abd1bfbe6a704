#include "sc2/participant.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace springbok::sc2 {
namespace {

// The game_loop of an observation that holds nothing but the result.
constexpr uint32_t kStubLoop = UINT32_MAX;

bool SaysEnded(const absl::Status& error) {
  return absl::IsFailedPrecondition(error) && absl::StrContains(error.message(), "already ended");
}

// The seven mini-games are for Terrans.
Sc2Options OptionsFor(const Scenario& scenario, Sc2Options options) {
  if (!scenario.general) options.race = Sc2Race::kTerran;
  return options;
}

// A mini-game ends by its own timer, unless something is wrong.
int MaxLoopsOf(const Scenario& scenario, const Sc2Options& options) {
  if (options.max_episode_loops > 0) return options.max_episode_loops;
  return scenario.general ? scenario.loops : 2 * scenario.loops;
}

}  // namespace

Participant::Participant(const Scenario& scenario, const EnvironmentOptions& options,
                         std::optional<int> port)
    : scenario_(scenario),
      max_loops_(MaxLoopsOf(scenario, options.sc2)),
      step_loops_(options.num_action_repeats),
      session_(OptionsFor(scenario, options.sc2), port) {
  step_.mutable_step()->set_count(step_loops_);
  observe_.mutable_observation();
}

absl::Status Participant::Enter(uint32_t player) {
  api::Request request;
  request.mutable_game_info();
  SB_ASSIGN_OR_RETURN(const api::Response* info, session_.client().Call(request));
  scene_.area = PlayArea(scenario_, info->game_info());
  player_ = player;
  simulated_ = 0;
  return absl::OkStatus();
}

absl::StatusOr<bool> Participant::BeginEpisode(bool has_opponent) {
  SB_ASSIGN_OR_RETURN(const api::Response* reply, session_.client().Call(observe_));
  const api::Observation& observation = reply->observation().observation();
  if (session_.client().status() == api::ended || observation.game_loop() == kStubLoop)
    return false;
  const Sc2Reward reward = session_.options().reward;
  pays_score_ = reward == Sc2Reward::kAuto ? !has_opponent || HasOwnScore(observation)
                                           : reward == Sc2Reward::kScore;
  loops_ = 0;
  score_ = observation.score().score();
  ReadScene(observation, scenario_.rows, 0, scene_);
  return true;
}

absl::Status Participant::SendStep(ActionView action) {
  act_.mutable_action()->clear_actions();
  commanded_ = MakeCommand(
      scenario_, scene_, action.choices,
      *act_.mutable_action()->add_actions()->mutable_action_raw()->mutable_unit_command());
  if (commanded_) SB_RETURN_IF_ERROR(session_.client().Send(act_));
  SB_RETURN_IF_ERROR(session_.client().Send(step_));
  return session_.client().Send(observe_);
}

// A command that the game rejects is routine, and still counts as the action taken.
absl::StatusOr<StepResult> Participant::ReceiveStep() {
  Client& client = session_.client();
  loops_ += step_loops_;
  simulated_ += step_loops_;
  bool ended = false;
  for (int replies = commanded_ ? 2 : 1; replies > 0; --replies) {
    const absl::StatusOr<const api::Response*> reply = client.Receive();
    if (reply.ok()) {
      for (const int result : (*reply)->action().result()) {
        ++counts_.commands;
        counts_.rejected_commands += result != api::Success;
      }
      simulated_ = std::max<int64_t>(simulated_, (*reply)->step().simulation_loop());
    } else if (SaysEnded(reply.status()) || client.status() == api::ended) {
      ended = true;
    } else {
      return reply.status();
    }
  }
  SB_ASSIGN_OR_RETURN(const api::Response* reply, client.Receive());
  ended |= client.status() == api::ended;
  // python-sc2 has seen the result come one observation late.
  if (ended && reply->observation().player_result().empty()) {
    SB_ASSIGN_OR_RETURN(reply, client.Call(observe_));
  }
  const StepResult result = See(reply->observation(), ended);
  if (result.outcome == Outcome::kRunning && simulated_ >= kLastLoop) {
    return absl::UnavailableError("reached its limit of 524288 loops");
  }
  return result;
}

StepResult Participant::See(const api::ResponseObservation& seen, bool ended) {
  StepResult result;
  counts_.action_errors += seen.action_errors_size();
  const api::Observation& observation = seen.observation();
  const bool stub = observation.game_loop() == kStubLoop || !observation.has_raw_data();
  if (!stub) {
    ReadScene(observation, scenario_.rows,
              static_cast<float>(loops_) / std::min(scenario_.loops, max_loops_), scene_);
    counts_.hidden_entities += scene_.hidden;
  }
  if (!stub && pays_score_ && observation.has_score()) {
    const int64_t score = observation.score().score();
    result.reward = static_cast<float>(score - std::exchange(score_, score));
  }
  for (const api::PlayerResult& outcome : seen.player_result()) {
    if (pays_score_ || outcome.player_id() != player_ || !outcome.has_result()) continue;
    result.reward = outcome.result() == api::Victory ? 1 : outcome.result() == api::Defeat ? -1 : 0;
  }
  if (ended || !seen.player_result().empty() || observation.game_loop() == kStubLoop) {
    result.outcome = Outcome::kTerminated;
  } else if (loops_ >= max_loops_) {
    result.outcome = Outcome::kTruncated;
  }
  return result;
}

}  // namespace springbok::sc2
