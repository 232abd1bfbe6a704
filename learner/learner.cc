#include "learner/learner.h"

#include <new>
#include <utility>

#include "absl/log/log.h"
#include "common/machine.h"
#include "common/random.h"
#include "common/signals.h"
#include "common/text.h"
#include "learner/intake.h"
#include "learner/trainer.h"

namespace springbok {
namespace {

// How long a finished learner waits for actors that were started apart to hear of it.
constexpr double kLateActorSeconds = 5;

absl::StatusOr<Plan> AwaitPlan(const LearnerOptions& options, const LearnerSetup& setup,
                               const Inbox& inbox, Council& council) {
  Hunger hunger(inbox, options.timeout_seconds);
  std::optional<Spec> spec;
  for (bool all_know = false; !all_know;) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    SB_RETURN_IF_ERROR(setup.watch(inbox, setup.counters));
    spec = inbox.AwaitSpec(kPollSeconds);
    if (!spec) SB_RETURN_IF_ERROR(hunger.Check());
    SB_ASSIGN_OR_RETURN(all_know, council.Vote(spec.has_value()));
  }
  SB_ASSIGN_OR_RETURN(Plan plan, MakePlan(*spec, options.model));
  SB_RETURN_IF_ERROR(CheckFits(plan, setup.compute, options.update, options.replay,
                               options.local_actors, UsableMemoryBytes()));
  // Another learner's machine may be too small.
  SB_RETURN_IF_ERROR(council.Vote(true).status());
  return plan;
}

int ThreadsFor(const LearnerOptions& options, const Plan& plan, const Compute& compute) {
  if (options.threads > 0) return options.threads;
  // How a sum is shared out decides its rounding, so nothing about the machine may decide that.
  const LocalActors actors = options.deterministic ? LocalActors{1} : options.local_actors;
  return ChooseLearnerThreads(plan, compute, options.update, actors, options.cores);
}

absl::Status Train(const LearnerOptions& options, LearnerSetup& setup, Inbox& inbox) try {
  Council council(setup.group, inbox);
  const absl::StatusOr<Plan> plan = AwaitPlan(options, setup, inbox, council);
  if (!plan.ok()) return council.Adjourn(plan.status());
  const int threads = ThreadsFor(options, *plan, setup.compute);
  UseThreads(threads);
  if (!options.quiet) {
    LOG(INFO) << "learner: " << Describe(setup.compute) << ", " << Plural(threads, "thread") << ", "
              << HumanCount(plan->trained_size) << " parameters";
  }
  SB_ASSIGN_OR_RETURN(Metrics metrics, Metrics::Open(setup.directory ? &*setup.directory : nullptr,
                                                     {options.suite, options.num_action_repeats,
                                                      options.total_frames, options.update.loss,
                                                      options.quiet, council.size(), setup.monitor},
                                                     setup.counters));
  return Trainer(options, setup, *plan, inbox, council, std::move(metrics), threads).Run();
} catch (const std::bad_alloc&) {
  return BatchDoesNotFit(options.update, setup.compute);
}

// Where actors on other machines can reach this learner.
std::string PublicAddress(const LearnerSetup& setup) {
  HostPort bound = HostPort::Of(setup.socket->address());
  if (bound.host == "0.0.0.0" || bound.host == "::") bound.host = setup.group->own_address();
  return bound.ToString();
}

IntakeOptions IntakeFor(const LearnerOptions& options, const LearnerSetup& setup) {
  const int rank = setup.group ? setup.group->rank() : 0;
  const int fresh = options.replay.FreshUnrolls(options.update.batch_size);
  IntakeOptions intake = {
      .batch_size = fresh,
      .acting_flags = options.acting_flags,
      .seed = MixSeed({options.seed, static_cast<uint64_t>(setup.counters.starts),
                       static_cast<uint64_t>(setup.counters.frames), static_cast<uint64_t>(rank)}),
      .serves_inference = options.inference.has_value(),
      .unroll_length = options.update.unroll_length,
      .max_lag = options.max_policy_lag,
      .levels = static_cast<int>(options.suite.levels.size()),
      .rank = rank,
      .monitor = setup.monitor};
  if (setup.group != nullptr) intake.learners = setup.group->Exchange(PublicAddress(setup));
  if (options.deterministic) {
    const bool accumulates = options.update.sync_mode == SyncMode::kGlobal;
    intake.turns = {options.own_actors, options.local_actors.environments,
                    int64_t{fresh} * (accumulates ? options.update.sync_every : 1)};
  }
  return intake;
}

}  // namespace

absl::Status RunLearner(const LearnerOptions& options, LearnerSetup setup) {
  ++setup.counters.starts;
  Inbox inbox(setup.resume_from && !setup.spec ? setup.resume_from->spec : setup.spec);
  IntakeOptions intake_options = IntakeFor(options, setup);
  Intake intake(std::move(setup.socket), std::move(intake_options), inbox);
  setup.watch = [&intake, watch = std::move(setup.watch)](const Inbox& seen, const Counters& now) {
    intake.RethrowFailure();
    return watch ? watch(seen, now) : absl::OkStatus();
  };
  if (setup.counters.frames < options.total_frames) {
    SB_RETURN_IF_ERROR(Train(options, setup, inbox));
  } else if (!options.quiet) {
    LOG(INFO) << "this run has already learnt from " << HumanCount(setup.counters.frames)
              << " frames; raise --total_environment_frames to go on";
  }
  intake.Dismiss(options.own_actors - options.local_actors.count, kLateActorSeconds);
  return absl::OkStatus();
}

}  // namespace springbok
