#pragma once

#include <functional>
#include <map>
#include <string>

#include "actors/rollout.h"
#include "common/keys.h"
#include "model/compute.h"
#include "model/plan.h"
#include "proto/wire.pb.h"

namespace springbok {

// Where the network runs for acting.
enum class Inference { kActor, kLearner };

// How to act in a run.
struct ActingOptions {
  std::vector<LevelFactory> levels;  // By level id.
  int environments = 1;
  int unroll_length = 20;
  ModelOptions model;
  PrecisionChoice precision = PrecisionChoice::kAuto;
  Inference inference = Inference::kActor;
  bool sends_logits = false;
  // From a league's member, as the learner sends it, to its policy for games of this spec.
  std::function<absl::StatusOr<Contender>(std::string_view, const Spec&)> load_opponent;
};

inline RolloutOptions RolloutOptionsOf(const ActingOptions& acting, const Plan& plan) {
  return {acting.unroll_length,
          plan.state_size(),
          {plan.options.log_deviation_below()},
          acting.sends_logits};
}

struct ActorOptions {
  int actor_id = 0;  // -1: the learner picks one.
  std::string learner_address;
  double timeout_seconds = 300;  // Of silence from the learner.
  // Given the actor's id and the settings that the learner sent, combines them with this process's
  // own.
  std::function<absl::StatusOr<ActingOptions>(int, const std::map<std::string, std::string>&)>
      configure;
  std::optional<Keys> keys;
};

// The last unrolls and games of `rollout`, which were played with weights of this `version`.
void EncodeRollout(const RolloutBase& rollout, int64_t version, wire::ActorMessage::Rollout& out);

// Plays for the learner, and for any that takes its place, until the run is done.
absl::Status RunActor(const ActorOptions& options);

// Tells the learner, if it can be reached, that this actor keeps failing and will not be back.
void GiveUp(const ActorOptions& options, const absl::Status& failure);

}  // namespace springbok
