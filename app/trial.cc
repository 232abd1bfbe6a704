#include "app/trial.h"

#include "absl/log/log.h"
#include "common/machine.h"
#include "common/text.h"
#include "launch/supervisor.h"
#include "levels/suites.h"
#include "sc2/install.h"

namespace springbok {
namespace {

bool LevelsShareSpec(const Options& options) {
  return options.family == Family::kDmlab ||
         (options.family == Family::kAtari && options.environment.full_action_space);
}

// From the first level that loads. The others are made too, where their specs may differ.
absl::StatusOr<Plan> PlanFor(const Options& options, std::vector<std::string>* notes) {
  const std::vector<LevelFactory>& levels = options.acting.levels;
  const int count = LevelsShareSpec(options) ? 1 : static_cast<int>(levels.size());
  SB_ASSIGN_OR_RETURN(const Players players, MakePlayers(levels, 0, count, 0));
  if (notes != nullptr) *notes = NotesOn(players, options.family);
  return MakePlan(players.spec, options.learner.model);
}

// A game takes one client.
absl::Status CheckEnoughGames(const Options& options, int actors) {
  SB_ASSIGN_OR_RETURN(const std::vector<int> ports, sc2::ParsePorts(options.environment.sc2.ports));
  SB_ASSIGN_OR_RETURN(const Level level, FindLevel(options.acting.levels[0].name));
  const int agents = options.environment.sc2.two_agents && !level.is_smac() ? 2 : 1;
  const int64_t needed = int64_t{actors} * options.acting.environments * agents;
  if (options.family != Family::kSc2 || ports.empty() || needed <= std::ssize(ports)) {
    return absl::OkStatus();
  }
  return BadInput("--sc2_port names ", Plural(std::ssize(ports), "game"),
                  ", but --num_actors=", actors,
                  " with --envs_per_actor=", options.acting.environments, " needs ", needed,
                  agents == 2 ? ", one for each agent" : "");
}

}  // namespace

std::vector<std::string> NotesOn(const Players& players, Family family) {
  if (family != Family::kGym && family != Family::kPlugin && players.seats == 0) return {};
  std::vector<std::string> notes = players.notes;
  for (std::string& note : notes) note = Printable(note, 2000);
  return notes;
}

absl::Status CheckLevelsLoad(const Options& options) {
  EnvironmentOptions environment = options.environment;
  for (const LevelFactory& level : options.acting.levels) {
    if (level.optional || options.acting.levels.size() == 1) continue;
    SB_RETURN_IF_ERROR(CheckNotStopped());
    environment.level_name = level.name;
    SB_RETURN_IF_ERROR(CannotLoad(level.name, CheckLoads(environment)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Plan> TryLocally(const Options& options, const Compute& compute,
                                std::vector<std::string>* notes) {
  SB_RETURN_IF_ERROR(CheckEnoughGames(options, options.learner.num_actors));
  SB_ASSIGN_OR_RETURN(Plan plan, PlanFor(options, notes));
  if (LevelsShareSpec(options)) SB_RETURN_IF_ERROR(CheckLevelsLoad(options));
  SB_RETURN_IF_ERROR(CheckFits(plan, compute, options.learner.update, options.learner.replay,
                               options.learner.local_actors, UsableMemoryBytes()));
  return plan;
}

absl::StatusOr<Spec> TryPlaying(const Options& options) {
  SB_ASSIGN_OR_RETURN(const Plan plan, PlanFor(options, nullptr));
  if (LevelsShareSpec(options)) SB_RETURN_IF_ERROR(CheckLevelsLoad(options));
  return plan.spec;
}

absl::Status TryActing(const Options& options) {
  SB_RETURN_IF_ERROR(CheckEnoughGames(options, 1));
  std::vector<std::string> notes;
  SB_ASSIGN_OR_RETURN(const Plan plan, PlanFor(options, &notes));
  if (!IsLocalActor()) {
    for (const std::string& note : notes) LOG(INFO) << note;
    // For DeepMind Lab that takes a process a level, and there may be hundreds of actors.
    if (LevelsShareSpec(options) && options.family == Family::kAtari)
      SB_RETURN_IF_ERROR(CheckLevelsLoad(options));
  }
  LocalActors alone = options.learner.local_actors;
  alone.count = 1;
  return CheckActorsFit(plan, options.acting.unroll_length, alone, UsableMemoryBytes());
}

absl::Status CheckEnoughActors(const Options& options) {
  const int actors = options.learner.num_actors;
  if (actors < options.config.num_learners) {
    return BadInput("--num_actors=", actors,
                    " is too few for --num_learners=", options.config.num_learners,
                    ": each needs one");
  }
  const int64_t levels = std::ssize(options.acting.levels);
  if (int64_t{actors} * options.acting.environments >= levels) return absl::OkStatus();
  return BadInput("--num_actors=", actors, " with --envs_per_actor=", options.acting.environments,
                  " is too few environments for ", levels,
                  " levels; use --envs_per_actor=", (levels + actors - 1) / actors);
}

}  // namespace springbok
