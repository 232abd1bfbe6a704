#include "learner/learner.h"

#include <new>
#include <utility>

#include "absl/log/log.h"
#include "common/machine.h"
#include "common/random.h"
#include "common/signals.h"
#include "common/text.h"
#include "learner/intake/actor_timeout.h"
#include "learner/intake/inference.h"
#include "learner/intake/intake.h"
#include "learner/trainer.h"

namespace springbok {
namespace {

// How long a finished learner waits for actors that were started apart to hear of it.
constexpr double kLateActorSeconds = 5;

UpdateSchedule ScheduleFor(const LearnerOptions& options, const LearnerSetup& setup) {
  return UpdateSchedule(
      {.unroll_length = options.update.unroll_length,
       .fresh_unrolls = options.replay.FreshUnrolls(options.update.batch_size),
       .num_action_repeats = options.num_action_repeats,
       .learners = setup.group ? setup.group->size() : 1,
       .sync_every = options.sync_every,
       .sync_mode = options.sync_mode,
       .first_frame = setup.counters.frames,
       .total_frames = options.total_frames,
       .learning_rate = options.learning_rate,
       .normalize_frames = options.model.normalize_input ? options.normalize_frames : 0,
       .widen_input = options.widen_input,
       .learning_rate_decay = options.learning_rate_decay,
       .entropy_decay = options.entropy_decay,
       .seed = options.seed,
       .refill_unrolls = options.replay.RefillUnrolls(),
       .stop_at_frames = options.stop_at_frames,
       .averaged_share = options.averaged_share});
}

// Where actors on other machines can reach this learner.
std::string PublicAddress(const LearnerSetup& setup) {
  HostPort bound = HostPort::Of(setup.socket->address());
  if (bound.host == "0.0.0.0" || bound.host == "::") bound.host = setup.group->own_address();
  return bound.ToString();
}

IntakeOptions IntakeFor(const LearnerOptions& options, const LearnerSetup& setup,
                        const UpdateSchedule& schedule) {
  const int rank = setup.group ? setup.group->rank() : 0;
  IntakeOptions intake = {
      .batch_size = options.replay.FreshUnrolls(options.update.batch_size),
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
    intake.turns = {options.own_actors, options.local_actors.environments,
                    schedule.unrolls_per_version()};
  }
  return intake;
}

absl::Status CheckBackground(const SharedState& shared) {
  const absl::Status status = shared.failure.Check();
  return absl::IsResourceExhausted(status) ? Failure("ran out of memory") : status;
}

// Waits until every learner knows the spec, has settled its options for it, and has found that the
// model fits its machine.
absl::StatusOr<Plan> AwaitPlan(LearnerOptions& options, LearnerSetup& setup,
                               const SharedState& shared, Coordinator& coordinator) {
  ActorTimeout timeout(shared.actors, shared.statistics, options.timeout_seconds);
  std::optional<Spec> spec;
  for (bool all_know = false; !all_know;) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    SB_RETURN_IF_ERROR(CheckBackground(shared));
    spec = shared.actors.AwaitSpec(kPollSeconds);
    if (!spec) SB_RETURN_IF_ERROR(timeout.Check());
    SB_ASSIGN_OR_RETURN(all_know, coordinator.AllReady(spec.has_value()));
  }
  if (setup.settle) {
    SB_ASSIGN_OR_RETURN(Settled settled, setup.settle(*spec));
    options = std::move(settled.options);
    setup.start = std::move(settled.start);
  }
  SB_ASSIGN_OR_RETURN(Plan plan, MakePlan(*spec, options.model));
  SB_RETURN_IF_ERROR(CheckFits(plan, setup.compute, options.update, options.replay,
                               options.local_actors, UsableMemoryBytes()));
  SB_RETURN_IF_ERROR(coordinator.AllReady(true).status());
  return plan;
}

int ThreadsFor(const LearnerOptions& options, const Plan& plan, const Compute& compute) {
  if (options.threads > 0) return options.threads;
  // The number of threads decides how sums are rounded, so it must not depend on the machine.
  const LocalActors actors = options.deterministic ? LocalActors{1} : options.local_actors;
  return ChooseLearnerThreads(plan, compute, options.update, actors, options.cores);
}

absl::Status Train(LearnerOptions& options, LearnerSetup& setup, SharedState& shared) try {
  const PeriodicThread supervision("supervision", kPollSeconds / 2, shared.failure, [&] {
    // A stop signal may have gone to the actors too, and they must not be started again.
    return setup.supervise && StopSignal() == 0 ? setup.supervise(shared.actors) : absl::OkStatus();
  });
  Coordinator coordinator(setup.group, shared.actors, shared.statistics);
  const absl::StatusOr<Plan> plan = AwaitPlan(options, setup, shared, coordinator);
  if (!plan.ok()) return coordinator.StopTraining(plan.status());
  const int threads = ThreadsFor(options, *plan, setup.compute);
  UseThreads(threads);
  if (!options.quiet) {
    LOG(INFO) << "learner: " << Describe(setup.compute) << ", " << Plural(threads, "thread") << ", "
              << HumanCount(plan->trained_size) << " parameters";
  }
  std::optional<InferenceServer> inference;
  if (options.inference) {
    inference.emplace(*plan, setup.compute, *options.inference, threads, shared.queries,
                      shared.weights, shared.failure);
  }
  SB_ASSIGN_OR_RETURN(Metrics metrics, Metrics::Open(setup.directory ? &*setup.directory : nullptr,
                                                     {options.suite, options.num_action_repeats,
                                                      options.total_frames, coordinator.size(),
                                                      options.log_episodes_every, options.info_keys,
                                                      options.stop_at_frames},
                                                     setup.counters));
  Reporter reporter(options, setup, *plan, std::move(metrics));
  const UpdateSchedule schedule = ScheduleFor(options, setup);
  SB_RETURN_IF_ERROR(Trainer(options, setup, *plan, schedule, shared, coordinator, reporter).Run());
  return reporter.AwaitEvaluations();
} catch (const std::bad_alloc&) {
  return BatchDoesNotFit(options.update, setup.compute);
}

// It may have been stopped while it waited for its last evaluations.
absl::Status FinishTrainedRun(const LearnerOptions& options, LearnerSetup& setup) {
  const bool whole = setup.counters.frames >= options.total_frames;
  LOG_IF(INFO, !options.quiet) << "this run has already learnt from "
                               << HumanCount(setup.counters.frames) << " frames; raise "
                               << (whole ? "--total_environment_frames" : "--stop_at_frames")
                               << " to go on";
  if (setup.evaluator == nullptr) return absl::OkStatus();
  SB_ASSIGN_OR_RETURN(Evaluations evaluations, OpenEvaluations(options, setup));
  return evaluations.Finish([&] { setup.monitor->Tick(); });
}

}  // namespace

absl::Status RunLearner(LearnerOptions options, LearnerSetup setup) {
  ++setup.counters.starts;
  const UpdateSchedule schedule = ScheduleFor(options, setup);
  SharedState shared(setup.resume_from && !setup.spec ? setup.resume_from->spec : setup.spec);
  IntakeOptions intake_options = IntakeFor(options, setup, schedule);
  Intake intake(std::move(setup.socket), std::move(intake_options), shared);
  if (schedule.batches() > 0) {
    SB_RETURN_IF_ERROR(Train(options, setup, shared));
  } else {
    SB_RETURN_IF_ERROR(FinishTrainedRun(options, setup));
  }
  intake.Dismiss(options.own_actors - options.local_actors.count, kLateActorSeconds);
  return absl::OkStatus();
}

}  // namespace springbok
