#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/suite.h"
#include "learner/batching/replay_options.h"
#include "learner/intake/inference_options.h"
#include "learner/league/league.h"
#include "learner/sizing.h"
#include "learner/update/updater.h"

namespace springbok {

struct LearnerOptions {
  Suite suite;
  int num_action_repeats = 1;
  int64_t total_frames = 0;
  int64_t stop_at_frames = 0;
  uint64_t seed = 1;
  ModelOptions model;
  UpdateOptions update;
  ReplayOptions replay;
  std::optional<InferenceOptions> inference;  // With it, the learner acts for the actors.
  std::optional<LeagueOptions> league;
  // These eight are as in ScheduleOptions.
  double learning_rate = 0;
  int64_t normalize_frames = 0;
  bool widen_input = false;
  int sync_every = 1;
  SyncMode sync_mode = SyncMode::kGlobal;
  Decay learning_rate_decay = Decay::kLinear;
  Decay entropy_decay = Decay::kConstant;
  double averaged_share = 0;

  int threads = 0;  // 0: chosen from the model and the cores.
  double checkpoint_seconds = 60;
  int64_t checkpoint_every_frames = 0;
  int64_t eval_every_frames = 0;
  int keep_checkpoints = 3;
  std::vector<std::string> info_keys;
  int log_episodes_every = 1;
  double timeout_seconds = 300;  // Without a batch or a heartbeat, before giving up.
  int64_t max_policy_lag = 0;    // As in IntakeOptions.
  bool deterministic = false;
  int cores = 1;       // That this learner and its actors may use.
  int num_actors = 1;  // Of the whole run.
  int own_actors = 1;  // Of this learner.
  LocalActors local_actors;
  bool quiet = false;  // No progress goes to the console.
  bool progress_line = true;

  std::string flagfile;                             // Becomes config.flags.
  std::map<std::string, std::string> stored_flags;  // Kept in checkpoints.
  std::map<std::string, std::string> acting_flags;  // Sent to actors.
};

}  // namespace springbok
