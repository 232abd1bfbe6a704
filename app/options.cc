#include "app/options.h"

#include "absl/crc/crc32c.h"
#include "absl/flags/flag.h"
#include "absl/strings/str_format.h"
#include "app/flags.h"
#include "app/settings.h"
#include "app/upgrade.h"
#include "common/machine.h"
#include "common/text.h"
#include "envs/own_options.h"
#include "launch/child.h"
#include "levels/suites.h"

namespace springbok {
namespace {

using absl::GetFlag;

// The flag's rule keeps it in range.
int Int(const absl::Flag<Count>& flag) { return static_cast<int>(GetFlag(flag).value); }
float Float(const absl::Flag<double>& flag) { return static_cast<float>(GetFlag(flag)); }

template <typename Enum>
Enum Choice(const absl::Flag<Text>& flag) {
  return static_cast<Enum>(ChoiceIndex(absl::GetFlagReflectionHandle(flag).Name()));
}

Sc2Options ReadSc2() {
  return {.path = GetFlag(FLAGS_sc2_path),
          .ports = GetFlag(FLAGS_sc2_port),
          .host = GetFlag(FLAGS_sc2_host),
          .timeout_seconds = GetFlag(FLAGS_sc2_timeout_secs),
          .players = Choice<int>(FLAGS_sc2_players),
          .reward = Choice<Sc2Reward>(FLAGS_sc2_reward),
          .race = Choice<Sc2Race>(FLAGS_sc2_race),
          .bot_race = Choice<Sc2Race>(FLAGS_sc2_bot_race),
          .difficulty = 1 + Choice<int>(FLAGS_sc2_difficulty),
          .max_episode_loops = Int(FLAGS_sc2_max_episode_loops),
          .relaunch_episodes = Int(FLAGS_sc2_relaunch_episodes),
          .replay_dir = GetFlag(FLAGS_sc2_replay_dir),
          .replay_every = Int(FLAGS_sc2_replay_every)};
}

// An actor that is looked after is replaced instead, and another waits as long as its learner
// would.
double CallTimeout() {
  const double timeout = GetFlag(FLAGS_actor_timeout_secs);
  if (Choice<Job>(FLAGS_job_name) != Job::kActor) return timeout;
  return IsChild() ? 0 : std::max(timeout, GetFlag(FLAGS_peer_timeout_secs));
}

EnvironmentOptions ReadEnvironment() {
  return {.level_name = GetFlag(FLAGS_level_name),
          .num_action_repeats = Int(FLAGS_num_action_repeats),
          .width = Int(FLAGS_width),
          .height = Int(FLAGS_height),
          .testing = Choice<Mode>(FLAGS_mode) == Mode::kTest,
          .max_episode_steps = GetFlag(FLAGS_max_episode_steps).value,
          .frame_stack = Int(FLAGS_frame_stack),
          .noop_max = Int(FLAGS_noop_max),
          .sticky_action_probability = GetFlag(FLAGS_sticky_action_probability),
          .frame_skip_from_id = GetFlag(FLAGS_frame_skip_from_id),
          .life_loss_ends_episode = GetFlag(FLAGS_life_loss_ends_episode),
          .full_action_space = GetFlag(FLAGS_full_action_space),
          .max_episode_frames = Int(FLAGS_max_episode_frames),
          .rom_path = GetFlag(FLAGS_rom_path),
          .dmlab_path = GetFlag(FLAGS_dmlab_path),
          .dmlab_cache = GetFlag(FLAGS_dmlab_cache),
          .dataset_path = GetFlag(FLAGS_dataset_path),
          .dmlab_action_set = std::stoi(GetFlag(FLAGS_dmlab_action_set)),
          .dmlab_episode_seeds = Int(FLAGS_dmlab_episode_seeds),
          .sc2 = ReadSc2(),
          .python = GetFlag(FLAGS_python),
          .image_layout = GetFlag(FLAGS_image_layout),
          .text_tokens = GetFlag(FLAGS_text_tokens),
          .action_mask = GetFlag(FLAGS_action_mask),
          .timeout_seconds = CallTimeout(),
          .wants_pictures = !GetFlag(FLAGS_record).empty()};
}

// Frames are counted by --num_action_repeats, so that becomes the mean of an id's own frame skip.
absl::Status AdoptFrameSkip(const Settings& given, const Settings& inherited, Settings& settings) {
  const std::string flag = "frame_skip_from_id";
  SB_ASSIGN_OR_RETURN(const std::vector<Level> levels, FindLevels(settings.at("level_name")));
  const auto [least, most] = std::ranges::minmax(levels, {}, &Level::frame_skip);
  if (most.frame_skip == 0) return absl::OkStatus();
  if (given.contains("num_action_repeats") && !given.contains(flag) && !inherited.contains(flag))
    settings.at(flag) = "false";
  if (settings.at(flag) == "false") return absl::OkStatus();
  if (least.frame_skip != most.frame_skip) {
    return BadInput("the ids of ", least.game, " and ", most.game,
                    " in --level_name have different frame skips; name them alike, or give all "
                    "--num_action_repeats with --noframe_skip_from_id");
  }
  settings.at("num_action_repeats") = absl::StrCat(most.frame_skip);
  return absl::OkStatus();
}

// Null unless --model is a file. Puts that file's checksum in `settings`.
absl::StatusOr<std::shared_ptr<const Script>> LoadScript(const Settings& given,
                                                         Settings& settings) {
  const std::string& path = settings.at("model");
  if (!NamesFile(path)) return nullptr;
  if (!given.contains("model")) {
    return BadInput(
        "this run's model is code, which is loaded only if this command names it; if you trust it, "
        "add --model=",
        Printable(path));
  }
  SB_ASSIGN_OR_RETURN(std::shared_ptr<const Script> script, Script::Load(path));
  const std::string checksum =
      absl::StrFormat("%08x", static_cast<uint32_t>(absl::ComputeCrc32c(script->bytes())));
  const std::string expected = std::exchange(settings.at("model_checksum"), checksum);
  if (expected.empty() || expected == checksum) return script;
  return BadInput("--model=", Printable(path),
                  " is not the file that this run began with (--model_checksum); --init_from "
                  "starts a new run from its weights");
}

std::vector<LevelFactory> FactoriesOf(const Suite& suite, EnvironmentOptions environment) {
  const bool optional = suite.levels.size() > 1 && GetFlag(FLAGS_partial_suite);
  std::vector<LevelFactory> factories;
  for (const SuiteLevel& level : suite.levels) {
    environment.level_name = level.name;
    const auto make = [=](const Heartbeat& heartbeat) {
      return MakeVectorEnvironment(environment, heartbeat);
    };
    factories.push_back({level.name, make, optional, suite.levels.size() > 1});
  }
  return factories;
}

ModelOptions ReadModel(const Suite& suite, Family family) {
  return {.architecture = NamesFile(GetFlag(FLAGS_model)) ? Architecture::kAuto
                                                          : Choice<Architecture>(FLAGS_model),
          .use_lstm = GetFlag(FLAGS_use_lstm),
          .use_last_action_reward = GetFlag(FLAGS_use_last_action_reward),
          .normalize_input = GetFlag(FLAGS_normalize_input),
          .popart = GetFlag(FLAGS_popart),
          .tasks = static_cast<int>(suite.levels.size()),
          .pool_tokens = family == Family::kGym && GetFlag(FLAGS_text_tokens) == "bytes"};
}

UpdateOptions ReadUpdate() {
  return {.unroll_length = Int(FLAGS_unroll_length),
          .batch_size = Int(FLAGS_batch_size),
          .loss = {.reward_clipping = Choice<kernels::RewardClipping>(FLAGS_reward_clipping),
                   .discounting = Float(FLAGS_discounting),
                   .baseline_cost = Float(FLAGS_baseline_cost),
                   .entropy_cost = Float(FLAGS_entropy_cost),
                   .clip_rho = Float(FLAGS_vtrace_clip_rho),
                   .clip_pg_rho = Float(FLAGS_vtrace_clip_pg_rho),
                   .clip_c = Float(FLAGS_vtrace_clip_c),
                   .lambda = Float(FLAGS_vtrace_lambda),
                   .bound_cost = Float(FLAGS_action_bound_cost)},
          .optimizer = {.kind = Choice<kernels::Optimizer>(FLAGS_optimizer),
                        .decay = Float(FLAGS_decay),
                        .momentum = Float(FLAGS_momentum),
                        .epsilon = Float(FLAGS_epsilon),
                        .max_grad_norm = Float(FLAGS_max_grad_norm)},
          .popart_rate = GetFlag(FLAGS_popart_rate),
          .sync_every = Int(FLAGS_sync_every),
          .sync_mode = Choice<SyncMode>(FLAGS_sync_mode),
          .widen_input = GetFlag(FLAGS_normalize_input) && GetFlag(FLAGS_widen_input_scale)};
}

std::optional<InferenceOptions> ReadInference() {
  if (Choice<Inference>(FLAGS_inference) == Inference::kActor) return std::nullopt;
  return InferenceOptions{Int(FLAGS_inference_batch_size),
                          GetFlag(FLAGS_inference_timeout_ms) / 1000};
}

LearnerOptions ReadLearner(const Settings& settings, const Suite& suite, Family family, int cores) {
  LocalActors actors = {Int(FLAGS_task) < 0 ? Int(FLAGS_num_actors) : 0, Int(FLAGS_envs_per_actor)};
  if (family == Family::kDmlab) actors.environment_bytes = 150e6;
  if (family == Family::kSc2 && GetFlag(FLAGS_sc2_port).empty()) actors.environment_bytes = 500e6;
  return {.suite = suite,
          .num_action_repeats = Int(FLAGS_num_action_repeats),
          .total_frames = GetFlag(FLAGS_total_environment_frames).value,
          .seed = static_cast<uint64_t>(GetFlag(FLAGS_seed).value),
          .model = ReadModel(suite, family),
          .update = ReadUpdate(),
          .replay = {GetFlag(FLAGS_replay_fraction), GetFlag(FLAGS_replay_capacity).value},
          .inference = ReadInference(),
          .learning_rate = GetFlag(FLAGS_learning_rate),
          .normalize_frames = GetFlag(FLAGS_normalize_frames).value,
          .threads = Int(FLAGS_learner_threads),
          .checkpoint_seconds = GetFlag(FLAGS_checkpoint_secs),
          .keep_checkpoints = Int(FLAGS_keep_checkpoints),
          .timeout_seconds = GetFlag(FLAGS_peer_timeout_secs),
          .max_policy_lag = GetFlag(FLAGS_max_policy_lag).value,
          .deterministic = GetFlag(FLAGS_deterministic),
          .cores = GetFlag(FLAGS_deterministic) ? kDeterministicCores : cores,
          .num_actors = Int(FLAGS_num_actors),
          .own_actors = Int(FLAGS_num_actors),
          .local_actors = actors,
          .flagfile = ToFlagfile(Select(settings, kInConfig)),
          .stored_flags = Select(settings, kInCheckpoint),
          .acting_flags = Select(settings, kToActors)};
}

ClusterOptions ReadCluster() {
  return {.num_learners = Int(FLAGS_num_learners),
          .rendezvous_address = GetFlag(FLAGS_rendezvous_address),
          .sync_interface = GetFlag(FLAGS_sync_interface),
          .sync_timeout_seconds = GetFlag(FLAGS_sync_timeout_secs),
          .actor_timeout_seconds = GetFlag(FLAGS_actor_timeout_secs),
          .key_file = GetFlag(FLAGS_key_file),
          .insecure = GetFlag(FLAGS_insecure),
          .http_address = GetFlag(FLAGS_http_address),
          .workers_csv_path = GetFlag(FLAGS_workers_csv_path),
          .remote_program = GetFlag(FLAGS_remote_program),
          .ssh_config = GetFlag(FLAGS_ssh_config),
          .dry_run = GetFlag(FLAGS_dry_run)};
}

// Pointing into a run would start another inside it.
absl::Status CheckLogdir(const std::string& logdir) {
  fs::path path = fs::path(logdir + "/").lexically_normal().parent_path();
  if (path.extension() == ".safetensors") path = path.parent_path();
  std::error_code ignored;
  if (path.filename() != "checkpoints" || !fs::exists(path.parent_path() / "config.flags", ignored))
    return absl::OkStatus();
  return BadInput("--logdir=", logdir, " is inside a run; use --logdir=",
                  path.has_parent_path() ? path.parent_path().string() : ".");
}

absl::Status CheckRole(const Options& options) {
  if (options.job == Job::kActor && options.mode == Mode::kTest) {
    return BadInput("--job_name=actor has no part in --mode=test, which is one process");
  }
  if (options.job == Job::kLearner && options.task >= options.cluster.num_learners) {
    return BadInput("--task=", options.task,
                    " is not valid for a learner; it must be below --num_learners=",
                    options.cluster.num_learners, ", or -1 to start the actors too");
  }
  if (options.environment.wants_pictures && options.mode != Mode::kTest)
    return BadInput("--record needs --mode=test");
  if (options.learner.deterministic && options.learner.inference) {
    return BadInput(
        "--deterministic needs --inference=actor: the learner batches queries as they come");
  }
  return absl::OkStatus();
}

absl::Status CheckAddresses(const Settings& settings) {
  for (const std::string name : {"learner_address", "rendezvous_address", "http_address"}) {
    const std::string& address = settings.at(name);
    const absl::Status valid = ValidateAddress(address);
    if (valid.ok() || address == FindFlag(name)->default_value()) continue;
    return BadInput("--", name, "=", Printable(address), " is not valid; ", valid.message());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Options> MakeOptions(const Settings& given, const Settings& inherited, int sharers) {
  const int cores = std::max(UsableCores() / sharers, 1);
  const Settings upgraded = Upgrade(inherited);
  SB_ASSIGN_OR_RETURN(Settings settings, Resolve(given, upgraded, cores));
  SB_RETURN_IF_ERROR(AdoptFrameSkip(given, upgraded, settings));
  for (const auto& [name, value] : settings)
    SB_RETURN_IF_ERROR(SetFlag(*FindFlag(name), value).status());
  SB_ASSIGN_OR_RETURN(const std::shared_ptr<const Script> script, LoadScript(given, settings));
  EnvironmentOptions environment = ReadEnvironment();
  environment.named_here = given.contains("level_name");
  SB_ASSIGN_OR_RETURN(environment.own, ParseOwnOptions(GetFlag(FLAGS_env_options)));
  SB_ASSIGN_OR_RETURN(const Suite suite, FindSuite(environment.level_name, environment.testing));
  SB_ASSIGN_OR_RETURN(const Level first, FindLevel(suite.levels[0].name));
  Options options = {.settings = settings,
                     .mode = Choice<Mode>(FLAGS_mode),
                     .job = Choice<Job>(FLAGS_job_name),
                     .task = Int(FLAGS_task),
                     .logdir = GetFlag(FLAGS_logdir),
                     .learner_address = GetFlag(FLAGS_learner_address),
                     .test_num_episodes = Int(FLAGS_test_num_episodes),
                     .device = Choice<DeviceChoice>(FLAGS_device),
                     .bench_seconds = GetFlag(FLAGS_bench_secs),
                     .json = GetFlag(FLAGS_json),
                     .family = first.family,
                     .environment = environment,
                     .acting = {.levels = FactoriesOf(suite, environment),
                                .environments = Int(FLAGS_envs_per_actor),
                                .unroll_length = Int(FLAGS_unroll_length),
                                .model = ReadModel(suite, first.family),
                                .precision = Choice<PrecisionChoice>(FLAGS_precision),
                                .inference = Choice<Inference>(FLAGS_inference)},
                     .learner = ReadLearner(settings, suite, first.family, cores),
                     .cluster = ReadCluster()};
  options.acting.model.script = options.learner.model.script = script;
  SB_RETURN_IF_ERROR(CheckRole(options));
  SB_RETURN_IF_ERROR(CheckAddresses(settings));
  SB_RETURN_IF_ERROR(CheckLogdir(options.logdir));
  return options;
}

absl::StatusOr<std::optional<Keys>> KeysOf(const Options& options) {
  if (options.cluster.key_file.empty()) return std::nullopt;
  return ReadKeyFile(options.cluster.key_file);
}

}  // namespace springbok
