#include "app/bench_run.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>
#include <thread>
#include <utility>

#include "app/roles.h"
#include "common/clock.h"
#include "common/machine.h"
#include "common/signals.h"

namespace springbok {
namespace {

constexpr double kRoundSeconds = 4;

// Watches a run. Each round lets the pipeline settle, times whole updates, lets the actors run out
// of credit, and measures the floor on the idle machine.
class Stopwatch {
 public:
  Stopwatch(const Options& options, bool bfloat16)
      : options_(options),
        bfloat16_(bfloat16),
        environments_(int64_t{options.learner.num_actors} * options.acting.environments),
        fresh_(options.learner.replay.FreshUnrolls(options.learner.update.batch_size)),
        rounds_(static_cast<int>(std::ceil(options.config.bench_secs / kRoundSeconds))),
        settled_at_(SettlingUpdates()) {}

  // Ends the run with kOutOfRange.
  absl::Status Observe(const Counters& counters, const ActorRegistry& actors) {
    if (std::exchange(updates_, counters.updates) == counters.updates) return absl::OkStatus();
    if (actors.counts().connected < options_.learner.num_actors)
      settled_at_ = updates_ + SettlingUpdates();
    if (updates_ < settled_at_) return absl::OkStatus();
    const Point now = {Now(), counters.frames, updates_};
    if (!start_) start_ = now;
    // Actors deliver in bursts, so a round ends only when each could have had equally many turns.
    const bool whole =
        (now.updates - start_->updates) % std::max<int64_t>(environments_ / fresh_, 1) == 0;
    if (!whole || now.seconds - start_->seconds < options_.config.bench_secs / rounds_)
      return absl::OkStatus();
    seconds_ += now.seconds - start_->seconds;
    frames_ += now.frames - start_->frames;

    start_.reset();
    SB_RETURN_IF_ERROR(AddFloor(actors));
    settled_at_ = updates_ + SettlingUpdates();
    return ++finished_rounds_ < rounds_ ? absl::OkStatus() : absl::OutOfRangeError("timed");
  }

  TimedRun result() const { return {frames_ / seconds_, floor_}; }

 private:
  struct Point {
    double seconds;
    int64_t frames;
    int64_t updates;
  };

  // Enough to use up all that the actors may have played ahead.
  int64_t SettlingUpdates() const { return environments_ / fresh_ + 3; }

  absl::Status AddFloor(const ActorRegistry& actors) {
    while (actors.counts().playing > 0) {
      SB_RETURN_IF_ERROR(CheckNotStopped());
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    SB_ASSIGN_OR_RETURN(const Floor floor, MeasureFloor(options_, bfloat16_, UsableCores(),
                                                        options_.config.bench_secs / rounds_ / 3));
    floor_.emulator_seconds += floor.emulator_seconds / rounds_;
    floor_.matrix_rate += floor.matrix_rate / rounds_;
    return absl::OkStatus();
  }

  const Options& options_;
  bool bfloat16_;
  int64_t environments_;
  int64_t fresh_;
  int rounds_;
  int64_t settled_at_;
  int64_t updates_ = 0;
  std::optional<Point> start_;
  int finished_rounds_ = 0;
  double seconds_ = 0;
  int64_t frames_ = 0;
  Floor floor_;
};

}  // namespace

absl::StatusOr<TimedRun> TimeRun(Settings given, const Options& options, bool bfloat16) {
  SB_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Make());
  given.logdir = folder.path().string();
  given.total_environment_frames = 1'000'000'000'000;
  given.checkpoint_secs = 1e9;
  Stopwatch stopwatch(options, bfloat16);
  const absl::Status status =
      RunLearnerRole(given, [&](const Counters& counters, const ActorRegistry& actors) {
        return stopwatch.Observe(counters, actors);
      });
  if (absl::IsOutOfRange(status)) return stopwatch.result();
  return status.ok() ? Failure("the run ended before it was timed") : status;
}

}  // namespace springbok
