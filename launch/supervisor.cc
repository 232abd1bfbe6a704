#include "launch/supervisor.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "common/signals.h"

namespace springbok {
namespace {

constexpr int kMaxDeaths = 5;
constexpr double kFirstPauseSeconds = 0.2;
constexpr double kUnreachableSeconds = 15;
constexpr double kStoppingSeconds = 5;
// An actor that has worked this long is not counted as dying of the same fault again. A crash
// leaves only an exit status, which unrelated faults share, so it gets less time than a reported
// error.
constexpr double kLongLifeSeconds = 600;
constexpr double kLongLifeBeforeCrashSeconds = 30;
constexpr const char* kLocalActor = "SPRINGBOK_LOCAL_ACTOR";

// Equal for two deaths of the same fault, and empty for an actor that was stopped. Digits are left
// out because times, addresses and process ids differ. So is anything that an environment printed.
std::string CauseOfDeath(const Child& child, int exit_status) {
  if (WasStopped(exit_status)) return "";
  std::string error(WithoutLastOutput(child.error().message()));
  std::erase_if(error, absl::ascii_isdigit);
  return absl::StrCat(exit_status, " ", error);
}

Child LocalActor(int actor_id, const std::map<std::string, std::string>& flags) {
  Command command = ActorCommand(actor_id, flags);
  command.environment[kLocalActor] = "1";
  return {absl::StrCat("actor ", actor_id), std::move(command)};
}

}  // namespace

Command ActorCommand(int actor_id, std::map<std::string, std::string> flags) {
  flags["job_name"] = "actor";
  flags["task"] = absl::StrCat(actor_id);
  return OwnProgram(flags, {{"CUDA_VISIBLE_DEVICES", ""}});
}

bool IsLocalActor() { return std::getenv(kLocalActor) != nullptr; }

absl::StatusOr<std::optional<int>> SupervisedActor::Poll() {
  if (!child_.running() && Now() >= start_at_) SB_RETURN_IF_ERROR(child_.Start());
  child_.KillIfFrozen();
  return child_.Poll();
}

void SupervisedActor::KillIfOlderThan(double seconds) {
  if (child_.age() > seconds && !child_.closing()) child_.Signal(SIGKILL);
}

absl::Status SupervisedActor::ScheduleRestart(int exit_status) {
  has_worked_ |= child_.delivered();
  absl::Status error = child_.ErrorOf(exit_status);
  // Bad input would only be bad again.
  if (absl::IsInvalidArgument(error)) return error;
  if (child_.Unreachable(exit_status) && has_worked_) {
    LOG(WARNING) << error.message() << "; trying again";
    start_at_ = Now() + (child_.delivered() ? 0 : kUnreachableSeconds);
    return absl::OkStatus();
  }
  const std::string cause = CauseOfDeath(child_, exit_status);
  const bool again = std::exchange(previous_cause_, cause) == cause && !cause.empty();
  const double long_life = child_.error().ok() ? kLongLifeBeforeCrashSeconds : kLongLifeSeconds;
  if (child_.delivered() && !(again && child_.age() < long_life)) deaths_ = 0;
  if (++deaths_ >= kMaxDeaths)
    return Failure(child_.name(), " died ", deaths_, " times in a row: ", error.message());
  LOG(WARNING) << child_.name() << " " << DescribeExit(exit_status) << "; starting it again";
  start_at_ = Now() + kFirstPauseSeconds * (1 << (deaths_ - 1));
  return absl::OkStatus();
}

void StopActors(std::map<int, SupervisedActor>& actors) {
  for (auto& [id, actor] : actors) {
    actor.child().Signal(SIGTERM);
    actor.child().Signal(SIGCONT);
  }
  WaitClock waited;
  for (bool waiting = true; waiting; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    waiting = false;
    for (auto& [id, actor] : actors) {
      Child& child = actor.child();
      child.Poll();
      waiting |= child.closing() || (child.running() && waited.Seconds() < kStoppingSeconds);
    }
  }
}

OwnActors::OwnActors(const std::vector<int>& actor_ids,
                     const std::map<std::string, std::string>& flags, double timeout_seconds)
    : timeout_seconds_(timeout_seconds) {
  for (const int actor_id : actor_ids) actors_.emplace(actor_id, LocalActor(actor_id, flags));
}

absl::Status OwnActors::Supervise(std::span<const ConnectedActor> connected) {
  if (Now() - checked_at_ < kPollSeconds / 2) return absl::OkStatus();
  checked_at_ = Now();
  HandleSilence(connected);
  for (auto& [id, actor] : actors_) {
    SB_ASSIGN_OR_RETURN(const std::optional<int> exit_status, actor.Poll());
    if (exit_status) SB_RETURN_IF_ERROR(actor.ScheduleRestart(*exit_status));
  }
  return absl::OkStatus();
}

void OwnActors::HandleSilence(std::span<const ConnectedActor> connected) {
  const std::set<int> known = std::exchange(silent_, {});
  for (const auto& [id, silent_seconds] : connected) {
    if (silent_seconds < timeout_seconds_) continue;
    if (silent_.insert(id).second && !known.contains(id)) {
      LOG(WARNING) << "actor " << id << " has been silent for " << timeout_seconds_
                   << " seconds (--actor_timeout_secs)";
      unreported_.insert(id);
    }
    if (const auto own = actors_.find(id); own != actors_.end())
      own->second.KillIfOlderThan(silent_seconds);
  }
  // The launcher of a workers file replaces the actors that it started.
  std::erase_if(unreported_, [&](int id) {
    return !silent_.contains(id) || SendEvent({.kind = Event::Kind::kActorSilent, .number = id});
  });
}

absl::Status SuperviseActor(int actor_id, const std::map<std::string, std::string>& flags) {
  for (SupervisedActor actor(LocalActor(actor_id, flags));;) {
    const Child& child = actor.child();
    const bool delivered = child.delivered();
    SB_ASSIGN_OR_RETURN(const std::optional<int> exit_status, actor.Poll());
    if (child.delivered() && !delivered) ReportDelivered();
    if (exit_status == 0) return absl::OkStatus();
    // No learner answered it, and none would answer its replacement.
    if (exit_status && absl::IsDeadlineExceeded(child.error())) return child.error();
    if (exit_status) SB_RETURN_IF_ERROR(actor.ScheduleRestart(*exit_status));
    SB_RETURN_IF_ERROR(Pause(kPollSeconds));
  }
}

absl::StatusOr<Child*> Learners::Add(Child child) {
  const std::scoped_lock lock(mutex_);
  SB_RETURN_IF_ERROR(children_.emplace_back(std::move(child)).Start());
  return &children_.back();
}

absl::Status Learners::Poll() {
  const std::scoped_lock lock(mutex_);
  for (Child& child : children_) {
    const int exit_status = child.Poll().value_or(0);
    if (exit_status == 0) continue;
    const bool saved_and_stopped = WasStopped(exit_status) && exit_status != 128 + SIGKILL;
    if (saved_and_stopped && status_.ok()) AdoptStopSignal(exit_status - 128);
    // A learner that has lost another reports kUnavailable. The other's own error replaces that.
    if (saved_and_stopped || !(status_.ok() || lost_a_peer_)) continue;
    status_ = child.ErrorOf(exit_status);
    lost_a_peer_ = absl::IsUnavailable(child.error());
  }
  return status_;
}

int Learners::running() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(std::ranges::count_if(children_, &Child::running));
}

bool Learners::closing() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(children_, &Child::closing);
}

void Learners::Signal(int signal) {
  const std::scoped_lock lock(mutex_);
  for (Child& child : children_) child.Signal(signal);
}

absl::Status Learners::Await(double seconds) {
  for (WaitClock waited; running() > 0 && (waited.Seconds() < seconds || closing());
       Poll().IgnoreError()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return Poll();
}

}  // namespace springbok
