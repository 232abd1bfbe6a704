#include "app/tracker.h"

#include <csignal>
#include <thread>

#include "absl/log/log.h"
#include "app/evaluator.h"
#include "common/signals.h"
#include "envs/python.h"

namespace springbok {
namespace {

constexpr double kSendingSeconds = 120;
constexpr double kSendingSecondsAfterStop = 10;
constexpr int kLongestAtariFilmFrames = 12'000;

absl::StatusOr<Command> TrackerCommand(const Settings& given, const Options& options,
                                       const fs::path& logdir, int64_t start) {
  SB_ASSIGN_OR_RETURN(const fs::path python, FindPython(options.config.python));
  std::vector<std::string> arguments = {options.config.wandb_project, logdir, absl::StrCat(start)};
  if (options.config.sc2_port.empty()) {  // Those games are the actors'.
    Settings film = FlagsToTest(given);
    if (options.family == Family::kAtari)
      film.max_episode_frames =
          std::min(options.config.max_episode_frames, kLongestAtariFilmFrames);
    const std::vector<std::string> test = OwnProgram(ToFlags(film)).arguments;
    arguments.insert(arguments.end(), test.begin(), test.end());
  }
  Command command = PythonCommand(python, "tracker", arguments);
  command.takes_input = true;
  return command;
}

void WarnUntracked(const absl::Status& cause) {
  LOG(WARNING) << "--wandb_project gets no more of this start, whose logs are whole: "
               << cause.message();
}

}  // namespace

Tracker::Tracker(const Settings& given, const Options& options, const fs::path& logdir,
                 int64_t start) {
  absl::StatusOr<Command> command = TrackerCommand(given, options, logdir, start);
  const absl::Status status =
      command.ok() ? child_.emplace("wandb", *std::move(command)).Start() : command.status();
  if (!status.ok()) WarnUntracked(status);
}

void Tracker::Poll() {
  const int exit_status = child_ ? child_->Poll().value_or(0) : 0;
  if (exit_status != 0) WarnUntracked(child_->ErrorOf(exit_status));
}

void Tracker::Finish(bool complete) {
  if (!child_ || !child_->running()) return;
  if (!complete) child_->Signal(SIGTERM);
  child_->CloseInput();
  const auto limit = [] { return StopSignal() == 0 ? kSendingSeconds : kSendingSecondsAfterStop; };
  for (WaitClock waited; child_->running() && waited.Seconds() < limit();) {
    std::this_thread::sleep_for(std::chrono::duration<double>(kPollSeconds));
    Poll();
  }
  if (child_->running()) WarnUntracked(Failure("it did not finish in time"));
}

}  // namespace springbok
