#include "learner/learner.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <new>
#include <utility>

#include "absl/log/log.h"
#include "common/clock.h"
#include "common/machine.h"
#include "common/random.h"
#include "common/signals.h"
#include "common/text.h"

#include "learner/intake.h"
#include "learner/metrics.h"

namespace springbok {
namespace {

constexpr int kMaxSkippedInARow = 10;
// How long a finished learner waits for actors that were started apart and have not yet called.
constexpr double kLateActorSeconds = 5;

// Tells actors that are gone from those whose games are only slow.
class Hunger {
 public:
  Hunger(const Inbox& inbox, double timeout_seconds)
      : inbox_(inbox), timeout_seconds_(timeout_seconds) {}

  void Feed() { clock_.Reset(); }
  absl::Status Check() {
    const int64_t heartbeats = inbox_.traffic().heartbeats;
    if (std::exchange(heartbeats_, heartbeats) != heartbeats) Feed();
    if (clock_.Seconds() <= timeout_seconds_) return inbox_.CheckHasActors();
    return Failure("no actor delivered a batch for ", timeout_seconds_,
                   " seconds (--peer_timeout_secs)");
  }

 private:
  const Inbox& inbox_;
  double timeout_seconds_;
  WaitClock clock_;
  int64_t heartbeats_ = 0;
};

class Learner {
 public:
  Learner(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan, Inbox& inbox,
          Counters counters, Metrics metrics, int threads, double started)
      : options_(options),
        setup_(setup),
        plan_(plan),
        inbox_(inbox),
        counters_(std::move(counters)),
        metrics_(std::move(metrics)),
        updater_(plan, setup.compute, options.update),
        batcher_(inbox, options.replay,
                 MixSeed({options.seed, static_cast<uint64_t>(counters_.frames)})),
        clock_origin_(started - counters_.seconds),
        hunger_(inbox, options.timeout_seconds) {
    if (options.inference)
      inference_.emplace(plan, setup.compute, *options.inference, threads, inbox);
  }

  absl::Status Run() {
    SB_RETURN_IF_ERROR(Begin());
    absl::Status status;
    while (status.ok() && FramesStarted() < options_.total_frames) status = Advance();
    status.Update(FinishAll());
    status.Update(Report(/*last=*/true));
    const absl::StatusOr<fs::path> saved = Save();
    if (saved.ok() && !options_.quiet) LOG(INFO) << "saved " << saved->string();
    return saved.ok() ? status : saved.status();
  }

 private:
  int64_t StepsPerUpdate() const {
    return int64_t{options_.update.unroll_length} *
           options_.replay.FreshUnrolls(options_.update.batch_size);
  }
  int64_t FramesPerUpdate() const { return StepsPerUpdate() * options_.num_action_repeats; }
  int64_t FramesStarted() const {
    return counters_.frames + updater_.pending() * FramesPerUpdate();
  }
  double LearningRateAt(int64_t frames) const {
    return options_.learning_rate *
           std::max(1 - static_cast<double>(frames) / options_.total_frames, 0.0);
  }

  absl::Status Begin() {
    if (setup_.resume_from) {
      SB_ASSIGN_OR_RETURN(const TrainingState state, setup_.resume_from->StateFor(plan_));
      updater_.Restore(state);
      setup_.resume_from.reset();
    } else {
      updater_.Initialize(options_.seed);
    }
    // Records this start at once. After a crash, the next one has its settings but not its seeds.
    SB_RETURN_IF_ERROR(Save().status());
    SB_RETURN_IF_ERROR(
        WriteFileAtomically(setup_.directory.path() / "config.flags", options_.flagfile));
    Publish(updater_.PackWeights());

    return absl::OkStatus();
  }

  // Starts an update if a batch comes in time, and does what is due.
  absl::Status Advance() {
    const bool full =
        batcher_.Fill(updater_.next_batch(), updater_.pending() > 0 ? 0 : kPollSeconds);
    const double start = Now();
    if (full) StartUpdate();
    // With no batch to queue behind it, an update's weights should go out as soon as they exist.
    if (updater_.pending() == updater_.capacity() || (!full && updater_.pending() > 0)) {
      SB_RETURN_IF_ERROR(FinishUpdate());
    }
    update_seconds_ += Now() - start;
    if (full) hunger_.Feed();
    SB_RETURN_IF_ERROR(hunger_.Check());
    if (full && Now() - saved_at_ >= options_.checkpoint_seconds) {
      SB_RETURN_IF_ERROR(FinishAll());
      SB_RETURN_IF_ERROR(Save().status());
    }
    if (FramesStarted() >= options_.total_frames) return absl::OkStatus();
    SB_RETURN_IF_ERROR(Report(/*last=*/false));
    SB_RETURN_IF_ERROR(CheckNotStopped());
    if (inference_) SB_RETURN_IF_ERROR(inference_->status());
    return setup_.watch ? setup_.watch(inbox_, counters_) : absl::OkStatus();
  }

  void StartUpdate() {
    std::vector<int64_t>& lags = pending_lags_.emplace_back(batcher_.versions());
    for (int64_t& lag : lags) lag = counters_.updates + updater_.pending() - lag;
    const int64_t frames = FramesStarted();
    const bool gathering = options_.model.normalize_input && frames < options_.normalize_frames;
    const double share = static_cast<double>(FramesPerUpdate()) / (frames + FramesPerUpdate());
    updater_.Start(static_cast<float>(LearningRateAt(frames)), gathering ? share : 0);
  }

  absl::Status FinishUpdate() {
    const UpdateResult result = updater_.Finish();
    counters_.frames += FramesPerUpdate();
    counters_.steps += StepsPerUpdate();
    ++counters_.updates;
    Publish(result.weights);
    metrics_.AddUpdate(result, pending_lags_.front());
    pending_lags_.pop_front();
    skipped_in_a_row_ = std::isfinite(result.grad_norm) ? 0 : skipped_in_a_row_ + 1;
    if (skipped_in_a_row_ == 1) LOG(WARNING) << "skipped an update whose gradient is not finite";
    if (skipped_in_a_row_ < kMaxSkippedInARow) return absl::OkStatus();
    return Failure(kMaxSkippedInARow,
                   " gradients in a row were not finite; try a lower "
                   "--learning_rate, or a --reward_clipping");
  }

  absl::Status FinishAll() {
    absl::Status status;
    while (updater_.pending() > 0) status.Update(FinishUpdate());
    return status;
  }

  void Publish(std::shared_ptr<const std::string> weights) {
    inbox_.Publish({counters_.updates, setup_.compute.bfloat16, std::move(weights)});
  }

  absl::Status Report(bool last) {
    counters_.seconds = Now() - clock_origin_;
    metrics_.LeaveOut(inbox_.TakeLeftOut());
    metrics_.AddEpisodes(inbox_.TakeEpisodes(), counters_);
    return metrics_.Report({counters_, inbox_.traffic(), LearningRateAt(counters_.frames),
                            batcher_.busy_seconds(), update_seconds_},
                           last);
  }

  absl::StatusOr<fs::path> Save() {
    Checkpoint checkpoint = {.settings = options_.stored_flags, .counters = counters_};
    checkpoint.Store(plan_, updater_.Snapshot());
    absl::StatusOr<fs::path> path =
        setup_.directory.Save(std::move(checkpoint), options_.keep_checkpoints);
    saved_at_ = Now();
    return path;
  }

  const LearnerOptions& options_;
  LearnerSetup& setup_;
  const Plan& plan_;
  Inbox& inbox_;
  Counters counters_;
  Metrics metrics_;
  Updater updater_;
  Batcher batcher_;
  std::optional<InferenceServer> inference_;
  std::deque<std::vector<int64_t>> pending_lags_;
  int skipped_in_a_row_ = 0;
  double clock_origin_;
  double saved_at_ = 0;
  Hunger hunger_;
  double update_seconds_ = 0;
};

absl::StatusOr<Plan> AwaitPlan(const LearnerOptions& options, const Compute& compute,
                               const Inbox& inbox) {
  std::optional<Spec> spec;
  for (Hunger hunger(inbox, options.timeout_seconds); !(spec = inbox.AwaitSpec(kPollSeconds));) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    SB_RETURN_IF_ERROR(hunger.Check());
  }
  SB_ASSIGN_OR_RETURN(Plan plan, MakePlan(*spec, options.model));
  SB_RETURN_IF_ERROR(CheckFits(plan, compute, options.update, options.replay, options.local_actors,
                               UsableMemoryBytes()));
  return plan;
}

absl::Status Train(const LearnerOptions& options, LearnerSetup& setup, Inbox& inbox,
                   const Counters& counters) {
  SB_ASSIGN_OR_RETURN(const Plan plan, AwaitPlan(options, setup.compute, inbox));
  const double started = Now();
  const int threads = options.threads > 0
                          ? options.threads
                          : ChooseLearnerThreads(plan, setup.compute, options.update,
                                                 options.local_actors, UsableCores());
  UseThreads(threads);
  if (!options.quiet) {
    LOG(INFO) << "learner: " << Describe(setup.compute) << ", " << Plural(threads, "thread") << ", "
              << HumanCount(plan.trained_size) << " parameters";
  }
  SB_ASSIGN_OR_RETURN(Metrics metrics,
                      Metrics::Open(setup.directory.path(),
                                    {options.suite, options.num_action_repeats,
                                     options.total_frames, options.update.loss, options.quiet},
                                    counters));
  try {
    return Learner(options, setup, plan, inbox, counters, std::move(metrics), threads, started)
        .Run();
  } catch (const std::bad_alloc&) {
    return BadInput("--batch_size=", options.update.batch_size,
                    " with --unroll_length=", options.update.unroll_length, " does not fit in the ",
                    setup.compute.cuda ? "GPU's" : "machine's", " memory");
  }
}

}  // namespace

absl::Status RunLearner(const LearnerOptions& options, LearnerSetup setup) {
  Counters counters = setup.resume_from ? setup.resume_from->counters : Counters();
  ++counters.starts;
  Inbox inbox(setup.resume_from && !setup.spec ? setup.resume_from->spec : setup.spec);
  const uint64_t seed = MixSeed({options.seed, static_cast<uint64_t>(counters.starts),
                                 static_cast<uint64_t>(counters.frames)});
  Intake intake(std::move(setup.socket),
                {options.replay.FreshUnrolls(options.update.batch_size), options.acting_flags, seed,
                 options.inference.has_value()},
                inbox);
  if (counters.frames < options.total_frames) {
    SB_RETURN_IF_ERROR(Train(options, setup, inbox, counters));
  } else {
    LOG(INFO) << "this run has already learnt from " << HumanCount(counters.frames)
              << " frames; raise --total_environment_frames to go on";
  }
  intake.Dismiss(options.num_actors - options.local_actors.count, kLateActorSeconds);
  return absl::OkStatus();
}

}  // namespace springbok
