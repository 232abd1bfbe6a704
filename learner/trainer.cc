#include "learner/trainer.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <new>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "common/random.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr int kMaxSkippedInARow = 10;

// A save holds two copies of the weights and of the optimizer's three buffers.
size_t BytesToSave(const Plan& plan) { return (8 << 20) + 8 * sizeof(float) * plan.total_size; }

// LibTorch and oneDNN have exceptions of their own for it.
bool IsLackOfMemory(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         absl::StrContains(error.what(), "allocate memory") ||
         absl::StrContains(error.what(), "out of memory");
}

// A failed save matters more than a stop, and must not hide why the run ended.
absl::Status WithFailedSave(const absl::Status& status, const absl::Status& saved) {
  if (status.ok() || absl::IsCancelled(status) || status == saved) return saved;
  return Failure(status.message(), "; the last save failed too: ", saved.message());
}

}  // namespace

Trainer::Trainer(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan, Inbox& inbox,
                 Council& council, Metrics metrics, int threads)
    : options_(options),
      setup_(setup),
      plan_(plan),
      inbox_(inbox),
      council_(council),
      counters_(setup.counters),
      metrics_(std::move(metrics)),
      clock_origin_(Now() - counters_.seconds),
      updater_(plan, setup.compute, options.update, setup.group),
      batcher_(inbox, options.replay,
               MixSeed({options.seed, static_cast<uint64_t>(counters_.frames),
                        static_cast<uint64_t>(council.rank())})),
      hunger_(inbox, options.timeout_seconds),
      reserve_(std::malloc(BytesToSave(plan)), std::free) {
  if (options.inference)
    inference_.emplace(plan, setup.compute, *options.inference, threads, inbox);
}

absl::Status Trainer::Run() {
  SB_RETURN_IF_ERROR(Attempt([&] { return Begin(); }));
  absl::Status status = Attempt([&] { return council_.Adjourn(Loop()); });
  reserve_.reset();
  status.Update(Attempt([&] { return FinishAll(); }));
  const absl::Status reported = Attempt([&] { return Report(/*last=*/true); });
  if (const absl::Status saved = Attempt([&] { return Save(/*last=*/true); }); !saved.ok())
    status = WithFailedSave(status, saved);
  status.Update(reported);
  if (interrupted_ || absl::IsUnavailable(status)) return status;
  const absl::Status agreed = Attempt([&] { return council_.Conclude(status); });
  const bool failed = !status.ok() && !absl::IsCancelled(status);
  return absl::IsUnavailable(agreed) || (failed && absl::IsCancelled(agreed)) ? status : agreed;
}

// Whatever is thrown, the learner can still save what it has learnt.
absl::Status Trainer::Attempt(const std::function<absl::Status()>& work) try {
  return work();
} catch (const GroupLost& lost) {
  interrupted_ = true;
  return StopSignal() != 0 ? CheckNotStopped() : absl::UnavailableError(lost.what());
} catch (const std::exception& error) {
  interrupted_ = true;
  reserve_.reset();
  return IsLackOfMemory(error) ? OutOfMemory() : FailureOf(error);
}

// A batch that has fitted once is not the cause. The replay buffer is all that grows.
absl::Status Trainer::OutOfMemory() {
  const int64_t replay_bytes = batcher_.ReleaseReplay();
  if (counters_.updates == setup_.counters.updates)
    return BatchDoesNotFit(options_.update, setup_.compute);
  const std::string what = "ran out of memory after " + HumanCount(counters_.frames) + " frames";
  if (replay_bytes == 0) return Failure(what);
  return Failure(what, ", with ", HumanBytes(replay_bytes),
                 " in the replay buffer (--replay_capacity=", options_.replay.capacity, ")");
}

int64_t Trainer::StepsPerBatch() const {
  return int64_t{options_.update.unroll_length} *
         options_.replay.FreshUnrolls(options_.update.batch_size);
}

int64_t Trainer::FramesStarted() const {
  int64_t frames = counters_.frames;
  for (const Pending& update : pending_) frames += update.steps * options_.num_action_repeats;
  return frames;
}

double Trainer::LearningRateAt(int64_t frames) const {
  return options_.learning_rate *
         std::max(1 - static_cast<double>(frames) / options_.total_frames, 0.0);
}

absl::Status Trainer::Begin() {
  const auto restore = [&](const Checkpoint& checkpoint) {
    SB_ASSIGN_OR_RETURN(const TrainingState state, checkpoint.StateFor(plan_));
    updater_.Restore(state);
    return absl::OkStatus();
  };
  if (council_.rank() == 0) {
    updater_.Initialize(options_.seed);
    if (setup_.resume_from) SB_RETURN_IF_ERROR(restore(*std::exchange(setup_.resume_from, {})));
    SB_RETURN_IF_ERROR(setup_.directory->Record(setup_.start, options_.flagfile));
    if (setup_.best_is_stale) SB_RETURN_IF_ERROR(setup_.directory->RetireBest());
    // Saves at once. After a crash, the next start has this one's settings but not its seeds.
    SB_RETURN_IF_ERROR(Save(/*last=*/false));
  }
  if (setup_.group != nullptr) {
    SB_ASSIGN_OR_RETURN(std::string bytes,
                        council_.rank() == 0 ? EncodeCheckpoint(Snapshot()) : "");
    SB_ASSIGN_OR_RETURN(
        const Checkpoint first,
        DecodeCheckpoint(setup_.group->Broadcast(std::move(bytes)), "learner 0's state"));
    if (first.spec != plan_.spec) {
      return BadInput("this learner's actors have [", Describe(plan_.spec),
                      "] but learner 0's have [", Describe(first.spec), "]");
    }
    SB_RETURN_IF_ERROR(restore(first));
  }
  inbox_.Publish({counters_.updates, setup_.compute.bfloat16, updater_.PackWeights()});
  return absl::OkStatus();
}

absl::Status Trainer::Loop() {
  while (FramesStarted() < options_.total_frames) SB_RETURN_IF_ERROR(Advance());
  return absl::OkStatus();
}

// Starts an update if a batch comes in time, and if it is a shared one, if all have theirs.
absl::Status Trainer::Advance() {
  setup_.monitor->Tick();
  full_ = full_ || batcher_.Fill(updater_.next_batch(), pending_.empty() ? kPollSeconds : 0);
  if (full_) hunger_.Feed();
  const bool shared = updater_.next_is_shared();
  SB_ASSIGN_OR_RETURN(const bool all_ready, council_.Vote(full_ && shared));
  const bool go = shared ? all_ready : full_;

  const double start = Now() - council_.seconds();
  if (go) StartUpdate();
  // With no batch to queue behind it, an update's weights should go out as soon as they exist.
  if (updater_.pending() == updater_.capacity() || (!go && updater_.pending() > 0)) {
    SB_RETURN_IF_ERROR(FinishUpdate());
  }
  update_seconds_ += Now() - council_.seconds() - start;
  return FramesStarted() < options_.total_frames ? DoWhatIsDue(go && shared) : absl::OkStatus();
}

absl::Status Trainer::DoWhatIsDue(bool updated) {
  SB_RETURN_IF_ERROR(CheckNotStopped());
  SB_RETURN_IF_ERROR(hunger_.Check());
  SB_RETURN_IF_ERROR(Report(/*last=*/false));
  if (updated && setup_.directory && Now() - saved_at_ >= options_.checkpoint_seconds) {
    SB_RETURN_IF_ERROR(FinishAll());
    SB_RETURN_IF_ERROR(Save(/*last=*/false));
  }
  if (inference_) SB_RETURN_IF_ERROR(inference_->status());
  return setup_.watch(inbox_, counters_);
}

void Trainer::StartUpdate() {
  const int64_t round_steps = StepsPerBatch() * options_.update.sync_every * council_.size();
  Pending update = {batcher_.versions(), batcher_.taken(),
                    updater_.next_is_shared() ? round_steps : 0};
  for (int64_t& lag : update.lags) lag = counters_.updates + updater_.pending() - lag;
  const int64_t frames = FramesStarted();
  const double round_frames = 1.0 * round_steps * options_.num_action_repeats;
  const int batches = options_.update.sync_every;
  const double own_frames = round_frames / batches;
  const double share = options_.update.sync_mode == SyncMode::kLocal
                           ? own_frames / (frames + own_frames * (batches_started_ % batches + 1))
                           : round_frames / (frames + round_frames);
  ++batches_started_;
  const bool gathering = options_.model.normalize_input && frames < options_.normalize_frames;
  updater_.Start(static_cast<float>(LearningRateAt(frames)), gathering ? share : 0);
  pending_.push_back(std::move(update));
  full_ = false;
}

absl::Status Trainer::FinishUpdate() {
  const UpdateResult result = updater_.Finish();
  const Pending update = std::move(pending_.front());
  pending_.pop_front();
  counters_.frames += update.steps * options_.num_action_repeats;
  counters_.steps += update.steps;
  if (result.weights == nullptr) return absl::OkStatus();
  ++counters_.updates;
  inbox_.Publish({counters_.updates, setup_.compute.bfloat16, result.weights, update.learnt});
  metrics_.AddUpdate(result, update.lags);

  skipped_in_a_row_ = std::isfinite(result.grad_norm) ? 0 : skipped_in_a_row_ + 1;
  if (skipped_in_a_row_ == 1) LOG(WARNING) << "skipped an update whose gradient is not finite";
  if (skipped_in_a_row_ < kMaxSkippedInARow) return absl::OkStatus();
  return Failure(
      kMaxSkippedInARow,
      " gradients in a row were not finite; try a lower --learning_rate, or a --reward_clipping");
}

absl::Status Trainer::FinishAll() {
  absl::Status status;
  while (!pending_.empty()) status.Update(FinishUpdate());
  return status;
}

absl::Status Trainer::Report(bool last) {
  counters_.seconds = Now() - clock_origin_;
  const News news = council_.TakeNews();
  metrics_.LeaveOut(news.left_out);
  metrics_.AddEpisodes(news.episodes, counters_);
  return metrics_.Report({counters_, news.traffic, news.actors, LearningRateAt(counters_.frames),
                          batcher_.busy_seconds(), update_seconds_, council_.seconds()},
                         last);
}

Checkpoint Trainer::Snapshot() const {
  Checkpoint checkpoint = {.settings = options_.stored_flags, .counters = counters_};
  checkpoint.Store(plan_, updater_.Snapshot());
  return checkpoint;
}

absl::Status Trainer::Save(bool last) {
  if (!setup_.directory) return absl::OkStatus();
  const absl::StatusOr<fs::path> path =
      setup_.directory->Save(Snapshot(), options_.keep_checkpoints);
  if (last && !path.ok() && !setup_.directory->CheckHeld().ok())
    SB_RETURN_IF_ERROR(SaveElsewhere());
  SB_RETURN_IF_ERROR(path.status());
  saved_at_ = Now();
  if (last && !options_.quiet) LOG(INFO) << "saved " << path->string();
  return absl::OkStatus();
}

// In a new folder beside the one that was lost, from which the run can resume.
absl::Status Trainer::SaveElsewhere() {
  const fs::path lost = (setup_.directory->path() / "").lexically_normal().parent_path();
  SB_ASSIGN_OR_RETURN(const fs::path folder,
                      NewRunUnder(lost.has_parent_path() ? lost.parent_path() : ".",
                                  lost.filename().string() + "-rescued"));
  SB_ASSIGN_OR_RETURN(RunDirectory rescue, RunDirectory::Open(folder));
  SB_RETURN_IF_ERROR(rescue.Save(Snapshot(), options_.keep_checkpoints).status());
  LOG(WARNING) << "saved this run in " << folder.string() << " instead";
  return rescue.Record(setup_.start, options_.flagfile);
}

}  // namespace springbok
