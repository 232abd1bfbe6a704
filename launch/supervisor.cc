#include "launch/supervisor.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "actors/actor.h"
#include "actors/link.h"
#include "common/signals.h"

namespace springbok {
namespace {

constexpr int kMaxDeaths = 5;
constexpr double kFirstPauseSeconds = 0.2;
constexpr double kUnreachableSeconds = 15;
constexpr double kStoppingSeconds = 5;
constexpr double kLongLifeSeconds = 600;
constexpr const char* kLocalActor = "SPRINGBOK_LOCAL_ACTOR";
constexpr std::string_view kSilent = " has been silent for ";

bool WasStopped(int exit_status) {
  const int signal = exit_status - 128;
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

// Times, addresses and process ids differ between two reports of one fault.
std::string WithoutDigits(std::string text) {
  std::erase_if(text, absl::ascii_isdigit);
  return text;
}

Child LocalActor(int task, const std::map<std::string, std::string>& flags) {
  Command command = ActorCommand(task, flags);
  command.environment[kLocalActor] = "1";
  return {absl::StrCat("actor ", task), std::move(command)};
}

}  // namespace

Command ActorCommand(int task, std::map<std::string, std::string> flags) {
  flags["job_name"] = "actor";
  flags["task"] = absl::StrCat(task);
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

absl::Status SupervisedActor::Bury(int exit_status, const absl::Status& failure) {
  has_worked_ |= child_.delivered();
  absl::Status error = failure.ok() ? child_.ErrorOf(exit_status) : failure;
  // Bad input would only be bad again.
  if (absl::IsInvalidArgument(error)) return error;
  if (absl::IsUnavailable(error) && has_worked_) {
    LOG(WARNING) << error.message() << "; trying again";
    start_at_ = Now() + (child_.delivered() ? 0 : kUnreachableSeconds);
    return absl::OkStatus();
  }
  const std::string words = !failure.ok()             ? std::string(failure.message())
                            : WasStopped(exit_status) ? ""
                                                      : child_.last_words();
  const std::string how = DescribeExit(exit_status);
  const std::string cause = WasStopped(exit_status) ? "" : WithoutDigits(how + words);
  const bool again = std::exchange(cause_before_, cause) == cause && !cause.empty();
  if (child_.delivered() && !(again && child_.age() < kLongLifeSeconds)) deaths_ = 0;
  if (++deaths_ >= kMaxDeaths) {
    return Failure(child_.name(), " died ", deaths_,
                   " times in a row: ", words.empty() ? "it " + how : words);
  }
  LOG(WARNING) << child_.name() << " " << how << "; starting it again";
  start_at_ = Now() + kFirstPauseSeconds * (1 << (deaths_ - 1));
  return absl::OkStatus();
}

void StopActors(std::map<int, SupervisedActor>& actors) {
  for (auto& [task, actor] : actors) {
    actor.child().Signal(SIGTERM);
    actor.child().Signal(SIGCONT);
  }
  WaitClock waited;
  for (bool waiting = true; waiting; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    waiting = false;
    for (auto& [task, actor] : actors) {
      Child& child = actor.child();
      child.Poll();
      waiting |= child.closing() || (child.running() && waited.Seconds() < kStoppingSeconds);
    }
  }
}

OwnActors::OwnActors(const std::vector<int>& tasks, const std::map<std::string, std::string>& flags,
                     double timeout_seconds)
    : timeout_seconds_(timeout_seconds) {
  for (const int task : tasks) actors_.emplace(task, LocalActor(task, flags));
}

absl::Status OwnActors::Supervise(const Inbox& inbox) {
  if (Now() - checked_at_ < kPollSeconds / 2) return absl::OkStatus();
  checked_at_ = Now();
  NoteSilence(inbox);
  for (auto& [task, actor] : actors_) {
    SB_ASSIGN_OR_RETURN(const std::optional<int> exit_status, actor.Poll());
    if (exit_status) SB_RETURN_IF_ERROR(actor.Bury(*exit_status, inbox.failure(task)));
  }
  return absl::OkStatus();
}

void OwnActors::NoteSilence(const Inbox& inbox) {
  const std::set<int> known = std::exchange(silent_, {});
  for (const ActorInfo& info : inbox.actors()) {
    if (info.silent_seconds < timeout_seconds_) continue;
    if (silent_.insert(info.task).second && !known.contains(info.task)) {
      LOG(WARNING) << "actor " << info.task << kSilent << timeout_seconds_
                   << " seconds (--actor_timeout_secs)";
    }
    if (const auto own = actors_.find(info.task); own != actors_.end())
      own->second.KillIfOlderThan(info.silent_seconds);
  }
}

std::optional<int> SilentActorIn(std::string_view line) {
  int task = 0;
  if (!absl::ConsumePrefix(&line, "springbok: warning: actor ")) return std::nullopt;
  // A line without those words is not all digits.
  if (!absl::SimpleAtoi(line.substr(0, line.find(kSilent)), &task)) return std::nullopt;
  return task;
}

absl::Status SuperviseActor(int task, const std::map<std::string, std::string>& flags) {
  for (SupervisedActor actor(LocalActor(task, flags));;) {
    const Child& child = actor.child();
    const bool delivered = child.delivered();
    SB_ASSIGN_OR_RETURN(const std::optional<int> exit_status, actor.Poll());
    if (child.delivered() && !delivered) LOG(INFO) << kDelivering;
    if (exit_status == 0) return absl::OkStatus();
    if (exit_status && absl::StartsWith(child.last_words(), kNoLearner)) {
      return absl::DeadlineExceededError(child.last_words());
    }
    if (exit_status) SB_RETURN_IF_ERROR(actor.Bury(*exit_status));
    SB_RETURN_IF_ERROR(Pause(kPollSeconds));
  }
}

absl::StatusOr<Child*> Learners::Add(Child child) {
  SB_RETURN_IF_ERROR(children_.emplace_back(std::move(child)).Start());
  return &children_.back();
}

absl::Status Learners::Poll() {
  for (Child& child : children_) {
    const int exit_status = child.Poll().value_or(0);
    if (exit_status == 0) continue;
    const bool saved_and_stopped = WasStopped(exit_status) && exit_status != 128 + SIGKILL;
    if (saved_and_stopped && status_.ok()) AdoptStopSignal(exit_status - 128);
    // One that has only lost another says less than that one does.
    if (saved_and_stopped || !(status_.ok() || blames_another_)) continue;
    status_ = child.ErrorOf(exit_status);
    blames_another_ = absl::StrContains(status_.message(), "another learner");
  }
  return status_;
}

int Learners::running() const {
  return static_cast<int>(std::ranges::count_if(children_, &Child::running));
}

void Learners::Signal(int signal) {
  for (Child& child : children_) child.Signal(signal);
}

absl::Status Learners::Await(double seconds) {
  const auto closing = [this] { return std::ranges::any_of(children_, &Child::closing); };
  for (WaitClock waited; running() > 0 && (waited.Seconds() < seconds || closing());
       Poll().IgnoreError()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return status_;
}

}  // namespace springbok
