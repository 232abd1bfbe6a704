#include "app/roles.h"

#include <cstdlib>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "app/flags.h"
#include "app/launcher.h"
#include "app/settings.h"
#include "common/machine.h"
#include "common/text.h"
#include "levels/registry.h"
#include "sc2/install.h"

namespace springbok {
namespace {

// What is already in --logdir.
struct Past {
  std::optional<RunDirectory> directory;
  std::optional<Checkpoint> checkpoint;
};

absl::StatusOr<Past> OpenPast(const Settings& given) {
  Past past;
  const auto logdir = given.find("logdir");
  std::error_code ignored;
  if (logdir == given.end() || !fs::exists(logdir->second, ignored)) return past;
  const bool used_before = fs::exists(fs::path(logdir->second) / "checkpoints", ignored);
  SB_ASSIGN_OR_RETURN(past.directory, RunDirectory::Open(logdir->second));
  SB_ASSIGN_OR_RETURN(past.checkpoint, LoadNewestCheckpoint(logdir->second));
  if (past.checkpoint) {
    SB_RETURN_IF_ERROR(CheckSame(given, past.checkpoint->settings, kUnchanging,
                                 "the run in --logdir=" + logdir->second));
  } else if (const fs::path log = fs::path(logdir->second) / "metrics.jsonl";
             fs::exists(log, ignored) && !fs::is_empty(log, ignored)) {
    return BadInput("--logdir=", logdir->second,
                    " has a run's logs but no checkpoint to resume from; choose another folder");
  } else if (used_before) {
    LOG(WARNING) << "--logdir=" << logdir->second << " has no checkpoint, so this is a new run";
  }
  return past;
}

// From the first level that loads. The others are tried too, where their specs may differ.
absl::StatusOr<Plan> PlanFor(const Options& options) {
  const std::vector<LevelFactory>& levels = options.acting.levels;
  const bool alike = options.family == Family::kDmlab ||
                     (options.family == Family::kAtari && options.environment.full_action_space);
  SB_ASSIGN_OR_RETURN(const Roster roster,
                      MakeRoster(levels, 0, alike ? 1 : static_cast<int>(levels.size()), 0));
  return MakePlan(roster.players[0].environment->spec(), options.learner.model);
}

absl::Status CheckEveryLevelIsPlayed(const Options& options) {
  const int actors = options.learner.num_actors;
  const int64_t levels = std::ssize(options.acting.levels);
  if (int64_t{actors} * options.acting.environments >= levels) return absl::OkStatus();
  return BadInput("--num_actors=", actors, " with --envs_per_actor=", options.acting.environments,
                  " is too few environments for ", levels,
                  " levels; use --envs_per_actor=", (levels + actors - 1) / actors);
}

// A game takes one client.
absl::Status CheckEnoughGames(const Options& options, int actors) {
  SB_ASSIGN_OR_RETURN(const std::vector<int> ports, sc2::ParsePorts(options.environment.sc2.ports));
  const int64_t needed = int64_t{actors} * options.acting.environments;
  if (options.family != Family::kSc2 || ports.empty() || needed <= std::ssize(ports)) {
    return absl::OkStatus();
  }
  return BadInput("--sc2_port names ", Plural(std::ssize(ports), "game"),
                  ", but --num_actors=", actors,
                  " with --envs_per_actor=", options.acting.environments, " needs ", needed);
}

absl::StatusOr<RunDirectory> OpenDirectory(const Options& options, Past& past) {
  if (past.directory) return *std::move(past.directory);
  if (!options.logdir.empty()) return RunDirectory::Open(options.logdir);
  const Suite& suite = options.learner.suite;
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(suite.levels[0].name));
  return RunDirectory::CreateUnder(
      kRunsFolder, suite.levels.size() > 1 ? suite.name : fs::path(level.game).filename().string());
}

void Announce(const Options& options, const LearnerSetup& setup) {
  const Settings& settings = options.settings;
  const LearnerOptions& learner = options.learner;
  LOG(INFO) << absl::StrFormat("%s %s in %s", setup.resume_from ? "resuming" : "training",
                               options.environment.level_name, setup.directory.path().string())
            << (setup.resume_from
                    ? " from " + HumanCount(setup.resume_from->counters.frames) + " frames"
                    : "");
  LOG(INFO) << absl::StrFormat("model: %s%s, %s, batch %d x unroll %d, %s frames",
                               settings.at("model"), learner.model.use_lstm ? " with LSTM" : "",
                               settings.at("optimizer"), learner.update.batch_size,
                               learner.update.unroll_length, HumanCount(learner.total_frames));
  if (options.task < 0) {
    LOG(INFO) << "actors: " << learner.num_actors << " here, each with "
              << Plural(options.acting.environments, "environment");
  } else {
    LOG(INFO) << "actors: expected at " << setup.socket->address();
  }
}

}  // namespace

absl::StatusOr<Plan> TryLocally(const Options& options, const Compute& compute) {
  SB_RETURN_IF_ERROR(CheckEnoughGames(options, options.learner.local_actors.count));
  SB_ASSIGN_OR_RETURN(Plan plan, PlanFor(options));
  SB_RETURN_IF_ERROR(CheckFits(plan, compute, options.learner.update, options.learner.replay,
                               options.learner.local_actors, UsableMemoryBytes()));
  return plan;
}

absl::Status RunActorRole(const Settings& given) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);  // An actor starts no learner, so this reaches none.
  SB_ASSIGN_OR_RETURN(const Options own, MakeOptions(given));
  bool needs_supervisor = false;
  const auto configure = [&](const Settings& sent) -> absl::StatusOr<ActingOptions> {
    SB_RETURN_IF_ERROR(CheckSame(given, sent, kBindsActors, "the learner's run"));
    SB_ASSIGN_OR_RETURN(const Options options, MakeOptions(given, Select(sent, kToActors)));
    // DeepMind Lab can abort its process, so it gets another.
    needs_supervisor = options.family == Family::kDmlab && !IsSupervised();
    if (needs_supervisor) return absl::CancelledError();
    SB_RETURN_IF_ERROR(CheckEnoughGames(options, 1));
    SB_ASSIGN_OR_RETURN(const Plan plan, PlanFor(options));
    LocalActors alone = options.learner.local_actors;
    alone.count = 1;
    SB_RETURN_IF_ERROR(
        CheckActorsFit(plan, options.acting.unroll_length, alone, UsableMemoryBytes()));
    return options.acting;
  };
  const ActorOptions actor = {own.task, own.learner_address, own.learner.timeout_seconds,
                              configure};
  absl::Status status = RunActor(actor);
  if (!needs_supervisor) return status;
  status = SuperviseActor(own.task, given);
  if (absl::IsInternal(status)) GiveUp(actor, status);
  return status;
}

absl::Status RunLearnerRole(const Settings& given, const Observer& observe) {
  SB_ASSIGN_OR_RETURN(Past past, OpenPast(given));
  SB_ASSIGN_OR_RETURN(Options options,
                      MakeOptions(given, past.checkpoint ? past.checkpoint->settings : Settings()));
  SB_RETURN_IF_ERROR(CheckEveryLevelIsPlayed(options));
  options.learner.quiet = observe != nullptr;
  SB_ASSIGN_OR_RETURN(const Compute compute,
                      ChooseCompute(options.device, options.acting.precision));
  const bool local = options.task < 0;
  std::optional<Spec> spec;
  if (local) {
    SB_ASSIGN_OR_RETURN(const Plan plan, TryLocally(options, compute));
    spec = plan.spec;
  }
  const bool any_port = local && !given.contains("learner_address");
  SB_ASSIGN_OR_RETURN(std::unique_ptr<Socket> socket,
                      Socket::Listen(any_port ? "127.0.0.1:0" : options.learner_address));
  SB_ASSIGN_OR_RETURN(RunDirectory directory, OpenDirectory(options, past));

  Settings actor_flags = Select(given, kToOwnActors);
  actor_flags["learner_address"] = socket->address();
  Launcher launcher(options.learner.local_actors.count, actor_flags);
  const auto watch = [&](const Inbox& inbox, const Counters& counters) {
    SB_RETURN_IF_ERROR(launcher.Supervise(inbox));
    return observe ? observe(counters, inbox) : absl::OkStatus();
  };
  LearnerSetup setup = {
      compute, std::move(socket), std::move(directory), std::move(past.checkpoint), spec, watch};
  if (!options.learner.quiet) Announce(options, setup);
  return RunLearner(options.learner, std::move(setup));
}

}  // namespace springbok
