#include "app/launcher.h"

#include <utility>

#include "absl/log/log.h"
#include "common/clock.h"
#include "common/signals.h"

namespace springbok {
namespace {

constexpr int kMaxDeaths = 5;
constexpr double kFirstPauseSeconds = 0.2;

Command ActorCommand(int task, const std::vector<std::string>& flags) {
  // This path is still our program after a rebuild has replaced its file.
  Command command = {"/proc/self/exe",
                     {ExecutablePath().string(), "--job_name=actor", absl::StrCat("--task=", task)},
                     {{"CUDA_VISIBLE_DEVICES", ""}}};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  return command;
}

}  // namespace

Launcher::Launcher(int count, std::vector<std::string> flags)
    : flags_(std::move(flags)), actors_(count) {}

absl::Status Launcher::Supervise(const Inbox& inbox) {
  if (Now() - checked_at_ < kPollSeconds / 2) return absl::OkStatus();
  checked_at_ = Now();
  for (int task = 0; task < std::ssize(actors_); ++task) {
    Actor& actor = actors_[task];
    if (actor.process == nullptr && checked_at_ >= actor.start_at) {
      SB_ASSIGN_OR_RETURN(actor.process, Process::Start(ActorCommand(task, flags_)));
    }
    const std::optional<int> exit_status = actor.process ? actor.process->Poll() : std::nullopt;
    if (exit_status) SB_RETURN_IF_ERROR(Bury(task, *exit_status, inbox));
  }
  return absl::OkStatus();
}

absl::Status Launcher::Bury(int task, int exit_status, const Inbox& inbox) {
  Actor& actor = actors_[task];
  actor.process.reset();
  const ActorRecord record = inbox.record(task);
  if (std::exchange(actor.rollouts, record.rollouts) != record.rollouts) actor.deaths = 0;
  const std::string how = exit_status > 128
                              ? absl::StrCat("was ended by signal ", exit_status - 128)
                              : absl::StrCat("exited with status ", exit_status);
  // Bad input would only be bad again.
  if (absl::IsInvalidArgument(record.failure)) return record.failure;
  if (++actor.deaths >= kMaxDeaths) {
    return Failure("actor ", task, " died ", actor.deaths, " times in a row: ",
                   record.failure.ok() ? "it " + how : std::string(record.failure.message()));
  }
  LOG(WARNING) << "actor " << task << " " << how << "; starting it again";
  actor.start_at = Now() + kFirstPauseSeconds * (1 << (actor.deaths - 1));
  return absl::OkStatus();
}

}  // namespace springbok
