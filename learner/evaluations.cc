#include "learner/evaluations.h"

#include <limits>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr int kMostFailedEvaluations = 5;
constexpr size_t kLongBacklog = 20;

void ShowEvaluation(const Evaluation& evaluation, bool best) {
  double sum = 0;
  for (const LevelScore& level : evaluation.levels) sum += level.mean_return;
  LOG(INFO) << absl::StrFormat("evaluation at %s frames: mean return %.2f%s",
                               HumanCount(evaluation.frames), sum / evaluation.levels.size(),
                               best ? ", the best so far" : "");
}

}  // namespace

absl::StatusOr<Evaluations> Evaluations::Open(Evaluator& evaluator, RunDirectory& directory,
                                              const Counters& counters, Options options) {
  SB_RETURN_IF_ERROR(directory.CheckHeld());
  directory.LeaveBestToEvaluations();
  SB_ASSIGN_OR_RETURN(EvaluationLog log, EvaluationLog::Open(directory.path(), counters));
  for (const auto& [frames, file] : directory.Unevaluated()) {
    std::error_code ignored;
    if (frames > counters.frames || log.Has(frames)) fs::remove(file, ignored);
  }
  return Evaluations(evaluator, directory, std::move(log), std::move(options));
}

absl::Status Evaluations::Finish(const std::function<void()>& tick) {
  const int64_t waiting = std::ssize(directory_->Unevaluated());
  LOG_IF(INFO, waiting > 1 && !options_.quiet) << "waiting for " << Plural(waiting, "evaluation");
  for (;;) {
    SB_RETURN_IF_ERROR(Poll());
    if (!playing_) return CheckNotStopped();
    tick();
    SB_RETURN_IF_ERROR(Pause(kPollSeconds / 5));
  }
}

absl::Status Evaluations::Poll() {
  if (playing_) {
    absl::StatusOr<std::optional<std::vector<LevelScore>>> result = evaluator_->Poll();
    if (result.ok() && !*result) return absl::OkStatus();
    Evaluation evaluation = *std::exchange(playing_, {});
    if (result.ok()) evaluation.levels = std::move(**result);
    SB_RETURN_IF_ERROR(result.ok() ? Record(evaluation, playing_file_)
                                   : CountFailure(result.status()));
  }
  return StopSignal() == 0 ? StartNext() : absl::OkStatus();
}

absl::Status Evaluations::StartNext() {
  const std::map<int64_t, fs::path> waiting = directory_->Unevaluated();
  if (waiting.size() > kLongBacklog && !std::exchange(warned_of_backlog_, true)) {
    LOG(WARNING) << waiting.size() << " checkpoints are waiting on disk for their evaluation; "
                 << "raise --eval_every_frames, or lower --eval_episodes";
  }
  for (const auto& [frames, file] : waiting) {
    const absl::StatusOr<Checkpoint> checkpoint = ReadCheckpoint(file);
    if (absl::IsDataLoss(checkpoint.status())) {
      LOG(WARNING) << checkpoint.status().message() << ", so it is not evaluated";
      std::error_code ignored;
      fs::remove(file, ignored);
      continue;
    }
    SB_RETURN_IF_ERROR(checkpoint.status());
    playing_ = {frames, checkpoint->counters.seconds, {}, evaluator_->conditions()};
    playing_file_ = file;
    return evaluator_->Start(file);
  }
  return absl::OkStatus();
}

// In this order, a crash at any point at most repeats the evaluation.
absl::Status Evaluations::Record(const Evaluation& evaluation, const fs::path& file) {
  failures_in_a_row_ = 0;
  const int64_t rival = directory_->best_frames().value_or(evaluation.frames);
  const bool compares = log_.CanCompare(evaluation, rival);
  if (!compares && rival != evaluation.frames) SB_RETURN_IF_ERROR(directory_->RetireBest());
  const bool best = !compares || log_.Beats(evaluation, rival, evaluator_->suite());
  if (best) {
    SB_ASSIGN_OR_RETURN(const std::string bytes,
                        ReadFile(file, std::numeric_limits<int64_t>::max()));
    SB_RETURN_IF_ERROR(directory_->MakeBest(bytes, evaluation.frames));
  }
  SB_RETURN_IF_ERROR(directory_->CheckHeld());
  SB_RETURN_IF_ERROR(log_.Add(evaluation));
  std::error_code error;
  fs::remove(file, error);
  if (error) return Failure("cannot remove ", file.string(), ": ", error.message());
  if (!options_.quiet) ShowEvaluation(evaluation, best);
  return options_.listen ? options_.listen(evaluation) : absl::OkStatus();
}

absl::Status Evaluations::CountFailure(const absl::Status& failure) {
  if (StopSignal() != 0) return absl::OkStatus();  // A scheduler signals the evaluator too.
  if (absl::IsInvalidArgument(failure)) return BadInput("cannot evaluate: ", failure.message());
  if (++failures_in_a_row_ == kMostFailedEvaluations)
    return Failure("an evaluation failed ", kMostFailedEvaluations,
                   " times in a row: ", failure.message());
  LOG(WARNING) << "an evaluation failed, and is tried again: " << failure.message();
  return absl::OkStatus();
}

}  // namespace springbok
