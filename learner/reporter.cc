#include "learner/reporter.h"

#include <cmath>
#include <utility>

#include "common/clock.h"
#include "common/signals.h"

namespace springbok {
namespace {

// The backlog may span this much of the run. That bounds its memory.
constexpr double kLongestBacklogSeconds = 10;

}  // namespace

absl::StatusOr<Evaluations> OpenEvaluations(const LearnerOptions& options, LearnerSetup& setup,
                                            std::function<absl::Status(const Evaluation&)> listen) {
  return Evaluations::Open(*setup.evaluator, *setup.directory, setup.counters,
                           {options.quiet, std::move(listen)});
}

Reporter::Reporter(const LearnerOptions& options, LearnerSetup& setup, const Plan& plan,
                   Metrics metrics)
    : options_(options),
      setup_(setup),
      metrics_(std::move(metrics)),
      line_(options.total_frames, setup.counters.seconds),
      checkpointer_(options, setup, plan) {}

absl::Status Reporter::Start(const TrainingState& state, const LeagueState* league,
                             FirstFailure& failure) {
  if (setup_.evaluator != nullptr) {
    const auto listen = [this](const Evaluation& result) { return metrics_.AddEvaluation(result); };
    SB_ASSIGN_OR_RETURN(evaluations_, OpenEvaluations(options_, setup_, listen));
  }
  if (league != nullptr) SB_RETURN_IF_ERROR(checkpointer_.SaveLeague(metrics_.counters(), *league));
  SB_RETURN_IF_ERROR(checkpointer_.SaveFirst(metrics_.counters(), state));
  next_save_at_ = checkpointer_.active() ? Now() + options_.checkpoint_seconds : INFINITY;
  thread_.emplace("reporting", kPollSeconds / 2, failure, [this] {
    absl::Status status = CatchExceptions([this] { return WriteBacklog(); });
    const std::scoped_lock lock(mutex_);
    failure_ = status;
    caught_up_.notify_one();
    return status;
  });
  return absl::OkStatus();
}

void Reporter::Post(Progress progress) {
  std::unique_lock lock(mutex_);
  caught_up_.wait(lock, [&] {
    return !failure_.ok() || backlog_.empty() ||
           progress.seconds - backlog_.front().progress.seconds < kLongestBacklogSeconds;
  });
  backlog_.push_back({std::move(progress)});
}

bool Reporter::CheckpointIsDue() const { return Now() >= next_save_at_; }

void Reporter::AwaitLastSave() {
  std::unique_lock lock(mutex_);
  caught_up_.wait(lock, [this] { return !failure_.ok() || !saving_; });
}

void Reporter::PostCheckpoint(Progress progress, TrainingState state, CheckpointMarks marks) {
  next_save_at_ = Now() + options_.checkpoint_seconds;
  {
    const std::scoped_lock lock(mutex_);
    saving_ = true;
    backlog_.push_back({std::move(progress), std::move(state), marks});
  }
  thread_->Wake();
}

absl::Status Reporter::LogLast(const Progress& progress) {
  thread_.reset();
  absl::Status status = failure_;
  // Even after a failure, the last checkpoint needs every entry counted.
  while (const std::optional<Entry> entry = Pop())
    status.Update(status.ok() ? Write(*entry) : metrics_.Add(entry->progress));
  status.Update(metrics_.Add(progress, /*last=*/true));
  ShareStatus();
  if (status.ok() && !options_.quiet && options_.progress_line) line_.ShowLast(metrics_);
  return status;
}

absl::Status Reporter::SaveLast(Counters counters, const TrainingState& state,
                                CheckpointMarks marks) {
  thread_.reset();
  counters.episodes = metrics_.counters().episodes;
  counters.recent_returns = metrics_.counters().recent_returns;
  return checkpointer_.SaveLast(counters, state, marks);
}

absl::Status Reporter::AwaitEvaluations() {
  if (!evaluations_) return absl::OkStatus();
  return evaluations_->Finish([this] { setup_.monitor->Tick(); });
}

absl::Status Reporter::WriteBacklog() {
  // Entries that come meanwhile wait for the next round, so that the files are flushed regularly.
  std::unique_lock lock(mutex_);
  size_t count = backlog_.size();
  lock.unlock();
  for (; count > 0; --count) SB_RETURN_IF_ERROR(Write(*Pop()));
  SB_RETURN_IF_ERROR(metrics_.Flush());
  ShareStatus();
  if (!options_.quiet && options_.progress_line) line_.ShowIfDue(metrics_);
  return evaluations_ ? evaluations_->Poll() : absl::OkStatus();
}

absl::Status Reporter::Write(const Entry& entry) {
  SB_RETURN_IF_ERROR(metrics_.Add(entry.progress));
  if (entry.progress.league)
    SB_RETURN_IF_ERROR(checkpointer_.SaveLeague(metrics_.counters(), *entry.progress.league));
  if (!entry.to_save) return absl::OkStatus();
  SB_RETURN_IF_ERROR(metrics_.Flush());
  SB_RETURN_IF_ERROR(checkpointer_.Save(metrics_.counters(), *entry.to_save, entry.marks));
  const std::scoped_lock lock(mutex_);
  saving_ = false;
  return absl::OkStatus();
}

std::optional<Reporter::Entry> Reporter::Pop() {
  const std::scoped_lock lock(mutex_);
  if (backlog_.empty()) return std::nullopt;
  Entry oldest = std::move(backlog_.front());
  backlog_.pop_front();
  return oldest;
}

void Reporter::ShareStatus() {
  const LatestRow& row = metrics_.latest_row();
  if (std::exchange(shared_row_, row.number) != row.number) setup_.monitor->SetStatus(row.status);
}

}  // namespace springbok
