#include "app/trial.h"

#include "common/machine.h"
#include "common/text.h"
#include "sc2/install.h"

namespace springbok {
namespace {

// From the first level that loads. The others are tried too, where their specs may differ.
absl::StatusOr<Plan> PlanFor(const Options& options) {
  const std::vector<LevelFactory>& levels = options.acting.levels;
  const bool alike = options.family == Family::kDmlab ||
                     (options.family == Family::kAtari && options.environment.full_action_space);
  SB_ASSIGN_OR_RETURN(const Roster roster,
                      MakeRoster(levels, 0, alike ? 1 : static_cast<int>(levels.size()), 0));
  return MakePlan(roster.players[0].environment->spec(), options.learner.model);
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

}  // namespace

absl::StatusOr<Plan> TryLocally(const Options& options, const Compute& compute) {
  SB_RETURN_IF_ERROR(CheckEnoughGames(options, options.learner.num_actors));
  SB_ASSIGN_OR_RETURN(Plan plan, PlanFor(options));
  SB_RETURN_IF_ERROR(CheckFits(plan, compute, options.learner.update, options.learner.replay,
                               options.learner.local_actors, UsableMemoryBytes()));
  return plan;
}

absl::Status TryActing(const Options& options) {
  SB_RETURN_IF_ERROR(CheckEnoughGames(options, 1));
  SB_ASSIGN_OR_RETURN(const Plan plan, PlanFor(options));
  LocalActors alone = options.learner.local_actors;
  alone.count = 1;
  return CheckActorsFit(plan, options.acting.unroll_length, alone, UsableMemoryBytes());
}

absl::Status CheckEnoughActors(const Options& options) {
  const int actors = options.learner.num_actors;
  if (actors < options.cluster.num_learners) {
    return BadInput("--num_actors=", actors,
                    " is too few for --num_learners=", options.cluster.num_learners,
                    ": each needs one");
  }
  const int64_t levels = std::ssize(options.acting.levels);
  if (int64_t{actors} * options.acting.environments >= levels) return absl::OkStatus();
  return BadInput("--num_actors=", actors, " with --envs_per_actor=", options.acting.environments,
                  " is too few environments for ", levels,
                  " levels; use --envs_per_actor=", (levels + actors - 1) / actors);
}

}  // namespace springbok
