#include "learner/trainer.h"

#include <cmath>
#include <cstdlib>
#include <utility>

#include "absl/log/log.h"
#include "common/random.h"
#include "common/signals.h"
#include "common/text.h"
#include "learner/intake/actor_timeout.h"

namespace springbok {
namespace {

constexpr int kMaxSkippedInARow = 10;

// A save holds up to three copies of the weights, of their mean and of the optimizer's three
// buffers.
size_t BytesToSave(const Plan& plan) { return (8 << 20) + 15 * sizeof(float) * plan.total_size; }

// A failed save matters more than a stop signal, and must not hide why the run ended.
absl::Status WithFailedSave(const absl::Status& status, const absl::Status& saved) {
  if (saved.ok()) return status;
  if (status.ok() || absl::IsCancelled(status) || status == saved) return saved;
  return Failure(status.message(), "; the last save failed too: ", saved.message());
}

UpdateRecord RecordOf(const UpdateResult& result, const BatchOrigin& origin, int64_t version) {
  UpdateRecord record = {.total_loss = result.total_loss,
                         .policy_loss = result.losses.policy,
                         .baseline_loss = result.losses.baseline,
                         .entropy_loss = result.losses.entropy,
                         .grad_norm = result.grad_norm,
                         .max_abs_log_rho = result.max_abs_log_rho,
                         .unrolls = origin.fresh_unrolls,
                         .lag_sum = version * origin.fresh_unrolls - origin.version_sum,
                         .max_lag = version - origin.oldest_version,
                         .diagnostics = result.diagnostics};
  if (origin.replay_unrolls > 0) {
    record.diagnostics.emplace_back("replay_unrolls", origin.replay_unrolls);
    record.diagnostics.emplace_back("replay_bytes", origin.replay_bytes);
  }
  return record;
}

}  // namespace

Trainer::Trainer(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan,
                 const UpdateSchedule& schedule, SharedState& shared, Coordinator& coordinator,
                 Reporter& reporter)
    : options_(options),
      setup_(setup),
      plan_(plan),
      schedule_(schedule),
      shared_(shared),
      coordinator_(coordinator),
      reporter_(reporter),
      counters_(setup.counters),
      clock_origin_(Now() - counters_.seconds),
      updater_(plan, setup.compute, options.update, setup.group, /*spare_buffers=*/1),
      replay_(options.replay, MixSeed({options.seed, static_cast<uint64_t>(counters_.frames),
                                       static_cast<uint64_t>(coordinator.rank())})),
      reserve_(std::malloc(BytesToSave(plan)), std::free) {
  if (!options.league) return;
  league_.emplace(*options.league, std::move(setup.league), schedule, options.total_frames,
                  setup.group, [this] { return Frozen(); });
}

absl::Status Trainer::Run() {
  SB_RETURN_IF_ERROR(Attempt([&] { return Begin(); }));
  return End(Attempt([&] { return coordinator_.StopTraining(ExplainLackOfMemory(Loop())); }));
}

absl::Status Trainer::Begin() {
  if (coordinator_.rank() == 0) {
    updater_.Initialize(options_.seed);
    if (setup_.resume_from) SB_RETURN_IF_ERROR(Restore(*std::exchange(setup_.resume_from, {})));
    if (league_) SB_RETURN_IF_ERROR(league_->Begin());
  }
  SB_RETURN_IF_ERROR(
      reporter_.Start(StateToSave(), league_ ? &league_->league() : nullptr, shared_.failure));
  if (setup_.group != nullptr) SB_RETURN_IF_ERROR(AdoptFirstLearnersState());
  if (league_) league_->Share();
  const auto refuse = [this](int actor, std::string_view why) {
    shared_.statistics.Refuse(absl::StrCat("an unroll of actor ", actor), why);
  };
  feed_.emplace(schedule_, updater_.buffers(), shared_.unrolls, replay_, refuse, shared_.failure);
  Publish(updater_.Weights(), /*unrolls_taken=*/0);
  return absl::OkStatus();
}

absl::Status Trainer::Loop() {
  for (int64_t number = 0; number < schedule_.batches(); ++number) {
    const ScheduledBatch batch = schedule_.At(number);
    SB_ASSIGN_OR_RETURN(const BatchOrigin origin, AwaitBatch(batch.step.shared()));
    if (league_) league_->Count(number, shared_.statistics.TakeRecords(origin.unrolls_taken));
    StartUpdate(batch, origin);
    // On a GPU one update stays pending, so that the device has work while the next is queued.
    if (updater_.pending() == updater_.capacity()) SB_RETURN_IF_ERROR(FinishUpdate());
    if (batch.mean_share > 0) SB_RETURN_IF_ERROR(AverageWeights(batch.mean_share));
    SB_RETURN_IF_ERROR(ReviewLeague(number));
    // Only after a shared update do all learners have the same weights.
    const CheckpointMarks marks = MarksAfter(number);
    const bool due = marks.any() || reporter_.CheckpointIsDue();
    if (batch.step.shared() && number + 1 < schedule_.batches() && due) {
      SB_RETURN_IF_ERROR(FinishAll());
      reporter_.AwaitLastSave();
      reporter_.PostCheckpoint(TakeProgress(), StateToSave(), marks);
    }
  }
  return absl::OkStatus();
}

// Whatever `status` the loop ended with, tries to log and save what has been learnt.
absl::Status Trainer::End(absl::Status status) {
  reserve_.reset();
  status.Update(Attempt([&] { return FinishAll(); }));
  const absl::Status logged =
      Attempt([&] { return ExplainLackOfMemory(reporter_.LogLast(TakeProgress())); });
  const CheckpointMarks marks =
      status.ok() ? MarksAfter(schedule_.batches() - 1) : CheckpointMarks();
  status = WithFailedSave(
      status, Attempt([&] { return reporter_.SaveLast(counters_, StateToSave(), marks); }));
  status.Update(logged);
  if (interrupted_ || absl::IsUnavailable(status)) return status;
  const absl::Status agreed = Attempt([&] { return coordinator_.ShareOutcome(status); });
  const bool failed = !status.ok() && !absl::IsCancelled(status);
  return absl::IsUnavailable(agreed) || (failed && absl::IsCancelled(agreed)) ? status : agreed;
}

CheckpointMarks Trainer::MarksAfter(int64_t number) const {
  const bool last = number + 1 == schedule_.batches();
  return {.kept = setup_.directory && schedule_.Completes(number, options_.checkpoint_every_frames),
          .evaluated = setup_.evaluator != nullptr &&
                       (last || schedule_.Completes(number, options_.eval_every_frames))};
}

absl::Status Trainer::AdoptFirstLearnersState() {
  std::string bytes;
  if (coordinator_.rank() == 0) {
    Checkpoint own;
    own.Store(plan_, StateToSave());
    SB_ASSIGN_OR_RETURN(bytes, EncodeCheckpoint(std::move(own)));
  }
  SB_ASSIGN_OR_RETURN(
      const Checkpoint first,
      DecodeCheckpoint(setup_.group->Broadcast(std::move(bytes)), "learner 0's state"));
  if (first.spec == plan_.spec) return Restore(first);
  return BadInput("this learner's actors have [", Describe(plan_.spec), "] but learner 0's have [",
                  Describe(first.spec), "]");
}

// Once the run is whole, the mean takes the place of the weights.
TrainingState Trainer::StateToSave() const {
  TrainingState state = updater_.Snapshot();
  if (mean_weights_.empty()) return state;
  (counters_.frames < options_.total_frames ? state.mean_weights : state.weights) = mean_weights_;
  return state;
}

absl::Status Trainer::AverageWeights(double share) {
  SB_RETURN_IF_ERROR(FinishAll());
  const std::vector<float> weights = updater_.Snapshot().weights;
  if (mean_weights_.empty()) mean_weights_ = weights;
  for (size_t i = 0; i < weights.size(); ++i)
    mean_weights_[i] = std::lerp(mean_weights_[i], weights[i], static_cast<float>(share));
  return absl::OkStatus();
}

Checkpoint Trainer::Frozen() {
  Checkpoint checkpoint = {.settings = options_.stored_flags,
                           .counters = {counters_.frames, counters_.steps, counters_.updates}};
  checkpoint.Store(plan_, {updater_.Snapshot().weights});
  return checkpoint;
}

absl::Status Trainer::ReviewLeague(int64_t number) {
  if (!league_ || !league_->ReviewIsDue(number)) return absl::OkStatus();
  SB_RETURN_IF_ERROR(FinishAll());
  SB_RETURN_IF_ERROR(league_->Review(number, counters_.frames));
  Progress progress = TakeProgress();
  progress.league = std::make_shared<const LeagueState>(league_->league());
  reporter_.Post(std::move(progress));
  return absl::OkStatus();
}

void Trainer::Publish(std::shared_ptr<PublishedWeights> weights, int64_t unrolls_taken) {
  shared_.weights.Publish({counters_.updates, std::move(weights), unrolls_taken,
                           league_ ? league_->roster() : nullptr});
}

absl::Status Trainer::Restore(const Checkpoint& checkpoint) {
  SB_ASSIGN_OR_RETURN(const TrainingState state, checkpoint.StateFor(plan_));
  updater_.Restore(state);
  if (options_.averaged_share > 0) mean_weights_ = state.mean_weights;
  return absl::OkStatus();
}

// For a shared update, also waits until every other learner has its batch.
absl::StatusOr<BatchOrigin> Trainer::AwaitBatch(bool shared) {
  ActorTimeout timeout(shared_.actors, shared_.statistics, options_.timeout_seconds);
  for (std::optional<BatchOrigin> origin;;) {
    setup_.monitor->Tick();
    SB_RETURN_IF_ERROR(CheckNotStopped());
    SB_RETURN_IF_ERROR(shared_.failure.Check());
    if (!origin) origin = feed_->Take(pending_.empty() ? kPollSeconds : 0);
    SB_ASSIGN_OR_RETURN(const bool all_ready, coordinator_.AllReady(origin && shared));
    if (shared ? all_ready : origin.has_value()) return *origin;
    // With no batch to queue behind it, an update's weights should go out as soon as they exist.
    if (!pending_.empty()) {
      SB_RETURN_IF_ERROR(FinishUpdate());
    } else {
      reporter_.Post(TakeProgress());
    }
    if (!origin) SB_RETURN_IF_ERROR(timeout.Check());
  }
}

void Trainer::StartUpdate(const ScheduledBatch& batch, const BatchOrigin& origin) {
  const Pending update = {origin, counters_.updates + updater_.pending(), batch.agent_steps,
                          batch.step.learns};
  const double start = Now() - coordinator_.seconds();
  updater_.Start(batch.step);
  busy_.updating += Now() - coordinator_.seconds() - start;
  busy_.decoding = origin.decoding_seconds;
  pending_.push_back(update);
}

absl::Status Trainer::FinishUpdate() {
  const double start = Now();
  const UpdateResult result = updater_.Finish();
  busy_.updating += Now() - start;
  const Pending update = pending_.front();
  pending_.pop_front();
  counters_.frames += update.agent_steps * options_.num_action_repeats;
  counters_.steps += update.agent_steps;
  if (result.weights != nullptr) {
    ++counters_.updates;
    Publish(result.weights, update.origin.unrolls_taken);
  }
  if (feed_) feed_->Recycle();

  Progress progress = TakeProgress();
  const bool learnt = update.learns && result.weights != nullptr;
  if (learnt) progress.update = RecordOf(result, update.origin, update.version);
  reporter_.Post(std::move(progress));
  if (!learnt) return absl::OkStatus();
  SB_RETURN_IF_ERROR(CheckGradient(result.grad_norm));
  return setup_.observe ? setup_.observe(counters_, shared_.actors) : absl::OkStatus();
}

absl::Status Trainer::FinishAll() {
  absl::Status status;
  while (!pending_.empty()) status.Update(FinishUpdate());
  return status;
}

absl::Status Trainer::CheckGradient(float norm) {
  skipped_in_a_row_ = std::isfinite(norm) ? 0 : skipped_in_a_row_ + 1;
  if (skipped_in_a_row_ == 1) LOG(WARNING) << "skipped an update whose gradient is not finite";
  if (skipped_in_a_row_ < kMaxSkippedInARow) return absl::OkStatus();
  return Failure(
      kMaxSkippedInARow,
      " gradients in a row were not finite; try a lower --learning_rate, or a --reward_clipping");
}

Progress Trainer::TakeProgress() {
  counters_.seconds = Now() - clock_origin_;
  busy_.syncing = coordinator_.seconds();
  return {.frames = counters_.frames,
          .steps = counters_.steps,
          .updates = counters_.updates,
          .seconds = counters_.seconds,
          .learning_rate = schedule_.LearningRateAt(counters_.frames),
          .busy = busy_,
          .actors = coordinator_.TakeReport()};
}

absl::Status Trainer::Attempt(const std::function<absl::Status()>& work) try {
  return work();
} catch (const GroupLost& lost) {
  interrupted_ = true;
  return StopSignal() != 0 ? CheckNotStopped() : absl::UnavailableError(lost.what());
} catch (const std::exception& error) {
  interrupted_ = true;
  reserve_.reset();
  return ExplainLackOfMemory(StatusOf(error));
}

// After the first update the batch is known to fit, and the replay buffer is all that grows.
absl::Status Trainer::ExplainLackOfMemory(const absl::Status& status) {
  if (!absl::IsResourceExhausted(status)) return status;
  reserve_.reset();
  feed_.reset();
  const int64_t replay_bytes = replay_.Clear();
  if (counters_.updates == setup_.counters.updates)
    return BatchDoesNotFit(options_.update, setup_.compute);
  const std::string what = "ran out of memory after " + HumanCount(counters_.frames) + " frames";
  if (replay_bytes == 0) return Failure(what);
  return Failure(what, ", with ", HumanBytes(replay_bytes),
                 " in the replay buffer; lower --replay_bytes or --replay_capacity");
}

}  // namespace springbok
