#include "app/options.h"

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"
#include "common/machine.h"
#include "common/text.h"
#include "config/arguments.h"
#include "config/resolve.h"
#include "config/validate.h"
#include "envs/own_options.h"
#include "launch/child.h"
#include "levels/suites.h"

namespace springbok {
namespace {

float Float(double value) { return static_cast<float>(value); }

Sc2Options ReadSc2(const Config& config) {
  return {.path = config.sc2_path,
          .ports = config.sc2_port,
          .host = config.sc2_host,
          .timeout_seconds = config.sc2_timeout_secs,
          .players = static_cast<int>(config.sc2_players),
          .reward = config.sc2_reward,
          .race = config.sc2_race,
          .bot_race = config.sc2_bot_race,
          .difficulty = 1 + static_cast<int>(config.sc2_difficulty),
          .max_episode_loops = config.sc2_max_episode_loops,
          .relaunch_episodes = config.sc2_relaunch_episodes,
          .replay_dir = config.sc2_replay_dir,
          .replay_every = config.sc2_replay_every,
          .two_agents = config.opponents != OpponentChoice::kAuto};
}

// For one call of a user's environment. A supervised actor has none, as it is replaced when it goes
// silent. Any other actor waits as long as its learner would.
double CallTimeout(const Config& config) {
  const double timeout = config.actor_timeout_secs;
  if (config.job_name != Job::kActor) return timeout;
  return IsChild() ? 0 : std::max(timeout, config.peer_timeout_secs);
}

EnvironmentOptions ReadEnvironment(const Config& config) {
  return {.level_name = config.level_name,
          .num_action_repeats = config.num_action_repeats,
          .width = config.width,
          .height = config.height,
          .testing = config.mode == Mode::kTest,
          .max_episode_steps = config.max_episode_steps,
          .frame_stack = config.frame_stack,
          .noop_max = config.noop_max,
          .sticky_action_probability = config.sticky_action_probability,
          .frame_skip_from_id = config.frame_skip_from_id,
          .life_loss_ends_episode = config.life_loss_ends_episode,
          .full_action_space = config.full_action_space,
          .max_episode_frames = config.max_episode_frames,
          .rom_path = config.rom_path,
          .dmlab_path = config.dmlab_path,
          .dmlab_cache = config.dmlab_cache,
          .dataset_path = config.dataset_path,
          .dmlab_action_set = config.dmlab_action_set,
          .dmlab_episode_seeds = config.dmlab_episode_seeds,
          .sc2 = ReadSc2(config),
          .python = config.python,
          .pickle = config.env_pickle,
          .info_keys = SplitList(config.log_info),
          .image_layout = config.image_layout,
          .text_tokens = config.text_tokens,
          .action_mask = config.action_mask,
          .open_action_bounds = config.open_action_bounds,
          .vector_env = config.vector_env,
          .step_in_halves = config.step_in_halves,
          .games_per_actor = config.envs_per_actor,
          .timeout_seconds = CallTimeout(config),
          .wants_pictures = !config.record.empty()};
}

// Null unless --model is a file. Puts that file's checksum in `config`.
absl::StatusOr<std::shared_ptr<const Script>> LoadScript(const Settings& given, Config& config) {
  const std::string& path = config.model.file;
  if (path.empty()) return nullptr;
  if (!given.model) {
    return BadInput(
        "this run's model is code, which is loaded only if this command names it; if you trust it, "
        "add --model=",
        Printable(path));
  }
  SB_ASSIGN_OR_RETURN(std::shared_ptr<const Script> script, Script::Load(path));
  const std::string checksum =
      absl::StrFormat("%08x", static_cast<uint32_t>(absl::ComputeCrc32c(script->bytes())));
  const std::string expected = std::exchange(config.model_checksum, checksum);
  if (expected.empty() || expected == checksum) return script;
  return BadInput("--model=", Printable(path),
                  " is not the file that this run began with (--model_checksum); --init_from "
                  "starts a new run from its weights");
}

SeatRules ReadSeatRules(const Config& config) {
  const bool opposed =
      config.opponents != OpponentChoice::kAuto || config.test_opponent != TestOpponent::kSelf;
  return {.fewest_seats = opposed ? 2 : 0,
          .observe_seat = config.observe_seat,
          .max_steps = config.max_episode_steps,
          .refuse_endless = config.mode == Mode::kTest && config.max_episode_steps == 0};
}

std::vector<LevelFactory> FactoriesOf(const Suite& suite, EnvironmentOptions environment,
                                      const Config& config) {
  const bool optional = suite.levels.size() > 1 && config.partial_suite;
  environment.several_levels = suite.levels.size() > 1;
  std::vector<LevelFactory> factories;
  for (const SuiteLevel& level : suite.levels) {
    environment.level_name = level.name;
    const auto make = [=](const Heartbeat& heartbeat) {
      return MakeVectorEnvironment(environment, heartbeat);
    };
    factories.push_back(
        {level.name, make, optional, suite.levels.size() > 1, ReadSeatRules(config)});
  }
  return factories;
}

ModelOptions ReadModel(const Config& config, const Suite& suite, Family family) {
  return {.architecture = config.model.architecture,
          .use_lstm = config.use_lstm,
          .use_last_action_reward = config.use_last_action_reward,
          .normalize_input = config.normalize_input,
          .popart = config.popart,
          .levels = static_cast<int>(suite.levels.size()),
          .pool_tokens = family == Family::kGym && config.text_tokens == "bytes",
          .mlp = {config.hidden_sizes, config.activation, config.layer_norm},
          .separate_value = config.separate_value_torso,
          .state_dependent_deviation = config.state_dependent_deviation,
          .initial_deviation = config.initial_deviation};
}

ActingOptions ReadActing(const Config& config, const Suite& suite, Family family,
                         const EnvironmentOptions& environment) {
  const bool on_learner = config.inference == InferencePlace::kLearner;
  return {.levels = FactoriesOf(suite, environment, config),
          .environments = config.envs_per_actor,
          .unroll_length = config.unroll_length,
          .model = ReadModel(config, suite, family),
          .precision = config.precision,
          .inference = on_learner ? Inference::kLearner : Inference::kActor,
          .sends_logits = Float(config.trust_region) > 0};
}

std::optional<PpoOptions> ReadPpo(const Config& config) {
  if (config.loss != PolicyLoss::kPpo) return std::nullopt;
  return PpoOptions{config.ppo_epochs, config.ppo_minibatches, Float(config.ppo_clip),
                    config.ppo_max_kl, config.ppo_renew_advantages};
}

UpdateOptions ReadUpdate(const Config& config) {
  return {.unroll_length = config.unroll_length,
          .batch_size = config.batch_size,
          .loss = {.reward_clipping = config.reward_clipping,
                   .discounting = Float(config.discounting),
                   .baseline_cost = Float(config.baseline_cost),
                   .entropy_cost = Float(config.entropy_cost),
                   .clip_rho = Float(config.vtrace_clip_rho),
                   .clip_pg_rho = Float(config.vtrace_clip_pg_rho),
                   .clip_c = Float(config.vtrace_clip_c),
                   .lambda = Float(config.vtrace_lambda),
                   .bound_cost = Float(config.action_bound_cost),
                   .trust_region = Float(config.trust_region),
                   .barrier_cost = Float(config.log_barrier_cost)},
          .optimizer = {.kind = config.optimizer,
                        .decay = Float(config.decay),
                        .momentum = Float(config.momentum),
                        .epsilon = Float(config.epsilon),
                        .max_grad_norm = Float(config.max_grad_norm)},
          .popart_rate = config.popart_rate,
          .normalize_advantages = config.normalize_advantages,
          .ppo = ReadPpo(config)};
}

std::optional<InferenceOptions> ReadInference(const Config& config) {
  if (config.inference == InferencePlace::kActor) return std::nullopt;
  return InferenceOptions{config.inference_batch_size, config.inference_timeout_ms / 1000};
}

std::optional<LeagueOptions> ReadLeague(const Config& config) {
  if (config.opponents != OpponentChoice::kLeague) return std::nullopt;
  const int64_t period = config.league_snapshot_frames > 0
                             ? config.league_snapshot_frames
                             : std::max<int64_t>(config.total_environment_frames / 64, 1);
  return LeagueOptions{config.league_size, period, config.league_self_share, config.league_focus,
                       config.league_exploring_share};
}

// What a deterministic run forgets must not depend on its machine.
ReplayOptions ReadReplay(const Config& config, int sharers) {
  const int64_t usual = config.deterministic ? 2'000'000'000 : UsableMemoryBytes() / sharers / 4;
  return {config.replay_fraction, config.replay_capacity,
          config.replay_bytes > 0 ? config.replay_bytes : usual, config.replay_refill};
}

LearnerOptions ReadLearner(const Config& config, const Suite& suite, Family family, int cores,
                           int sharers) {
  LocalActors actors = {config.task < 0 ? config.num_actors : 0, config.envs_per_actor};
  if (family == Family::kDmlab) actors.environment_bytes = 150e6;
  if (family == Family::kSc2 && config.sc2_port.empty())
    actors.environment_bytes = config.opponents == OpponentChoice::kAuto ? 500e6 : 1000e6;
  return {
      .suite = suite,
      .num_action_repeats = config.num_action_repeats,
      .total_frames = config.total_environment_frames,
      .stop_at_frames = config.stop_at_frames,
      .seed = static_cast<uint64_t>(config.seed),
      .model = ReadModel(config, suite, family),
      .update = ReadUpdate(config),
      .replay = ReadReplay(config, sharers),
      .inference = ReadInference(config),
      .league = ReadLeague(config),
      .learning_rate = config.learning_rate,
      .normalize_frames = config.normalize_frames,
      .widen_input = config.normalize_input && config.widen_input_scale,
      .sync_every = config.sync_every,
      .sync_mode = config.sync_mode == SyncChoice::kLocal ? SyncMode::kLocal : SyncMode::kGlobal,
      .learning_rate_decay = config.learning_rate_schedule,
      .entropy_decay = config.entropy_schedule,
      .averaged_share = config.average_weights,
      .threads = config.learner_threads,
      .checkpoint_seconds = config.checkpoint_secs,
      .checkpoint_every_frames = config.checkpoint_every_frames,
      .eval_every_frames = config.eval_every_frames,
      .keep_checkpoints = config.keep_checkpoints,
      .info_keys = SplitList(config.log_info),
      .log_episodes_every = config.log_episodes_every,
      .timeout_seconds = config.peer_timeout_secs,
      .max_policy_lag = config.max_policy_lag,
      .deterministic = config.deterministic,
      .cores = config.deterministic ? kDeterministicCores : cores,
      .num_actors = config.num_actors,
      .own_actors = config.num_actors,
      .local_actors = actors,
      .progress_line = config.progress_line,
      .flagfile = ToFlagfile(Select(ToSettings(config), kInConfig)),
      .stored_flags = ToFlags(config, kInCheckpoint),
      .acting_flags = ToFlags(config, kToActors)};
}

}  // namespace

absl::StatusOr<Options> MakeOptions(const Settings& given, const Settings& inherited, int sharers,
                                    const Spec* spec) {
  const int cores = std::max(UsableCores() / sharers, 1);
  SB_ASSIGN_OR_RETURN(Config config, Resolve(given, inherited, cores, spec));
  SB_ASSIGN_OR_RETURN(const std::shared_ptr<const Script> script, LoadScript(given, config));
  EnvironmentOptions environment = ReadEnvironment(config);
  environment.named_here = given.level_name.has_value();
  SB_ASSIGN_OR_RETURN(environment.own, ParseOwnOptions(config.env_options));
  SB_ASSIGN_OR_RETURN(const Suite suite, FindSuite(environment.level_name, environment.testing));
  SB_ASSIGN_OR_RETURN(const Level first, FindLevel(suite.levels[0].name));
  SB_RETURN_IF_ERROR(CheckConsistent(config));
  Options options = {.config = config,
                     .family = first.family,
                     .environment = environment,
                     .acting = ReadActing(config, suite, first.family, environment),
                     .learner = ReadLearner(config, suite, first.family, cores, sharers)};
  options.acting.model.script = options.learner.model.script = script;
  return options;
}

absl::StatusOr<std::optional<Keys>> KeysOf(const Options& options) {
  if (options.config.key_file.empty()) return std::nullopt;
  return ReadKeyFile(options.config.key_file);
}

}  // namespace springbok
