#include "app/launcher.h"

#include <csignal>
#include <cstdlib>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "actors/actor.h"
#include "actors/link.h"
#include "common/clock.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok {
namespace {

constexpr const char* kSupervised = "SPRINGBOK_SUPERVISED";
constexpr int kMaxDeaths = 5;
constexpr double kFirstPauseSeconds = 0.2;
constexpr double kLongLifeSeconds = 600;
constexpr size_t kTailBytes = 4096;

bool WasStopped(int exit_status) {
  const int signal = exit_status - 128;
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

// Times, addresses and process ids differ between two reports of one fault.
std::string WithoutDigits(std::string text) {
  std::erase_if(text, absl::ascii_isdigit);
  return text;
}

}  // namespace

bool IsSupervised() { return std::getenv(kSupervised) != nullptr; }

// /proc/self/exe is still our program after a rebuild has replaced its file.
SupervisedActor::SupervisedActor(int task, const Settings& flags)
    : task_(task),
      command_{"/proc/self/exe",
               {ExecutablePath().string(), "--job_name=actor", absl::StrCat("--task=", task)},
               {{"CUDA_VISIBLE_DEVICES", ""}, {kSupervised, "1"}}} {
  for (const auto& [name, value] : flags) {
    command_.arguments.push_back(absl::StrCat("--", name, "=", value));
  }
}

absl::StatusOr<std::optional<int>> SupervisedActor::Poll() {
  if (process_ == nullptr) {
    if (Now() < start_at_) return std::nullopt;
    SB_ASSIGN_OR_RETURN(process_, Process::Start(command_));
    start_at_ = Now();
    tail_.clear();
    delivered_ = false;
  }
  const std::optional<int> exit_status = process_->Poll();
  PassOn(process_->TakeOutput());
  if (exit_status) {
    PassOn("\n");
    process_.reset();
  }
  return exit_status;
}

void SupervisedActor::PassOn(std::string_view output) {
  for (const char c : output) {
    if (c != '\n' && unfinished_line_.size() < kTailBytes) unfinished_line_ += c;
    if (c != '\n' || unfinished_line_.empty()) continue;
    const std::string whole = std::exchange(unfinished_line_, {});
    std::string_view line = whole;
    if (line == kDelivering) {
      delivered_ = true;
      continue;
    }
    const bool ours = absl::ConsumePrefix(&line, "springbok: ");
    if (absl::ConsumePrefix(&line, "warning: ")) {
      LOG(WARNING) << "actor " << task_ << ": " << Printable(line);
    } else if (!ours) {
      LOG(INFO) << "actor " << task_ << ": " << Printable(absl::StripAsciiWhitespace(line));
    }
    if (ours) tail_.clear();
    absl::StrAppend(&tail_, line, "\n");
    if (tail_.size() > 2 * kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  }
}

std::string SupervisedActor::last_words() const { return LastWords(tail_); }

absl::Status SupervisedActor::Bury(int exit_status, const absl::Status& failure) {
  // Bad input would only be bad again.
  if (absl::IsInvalidArgument(failure)) return failure;
  const std::string words = !failure.ok()             ? std::string(failure.message())
                            : WasStopped(exit_status) ? ""
                                                      : last_words();
  if (exit_status == 2 && !words.empty()) return BadInput(words);
  const std::string how = DescribeExit(exit_status);
  const std::string cause = WasStopped(exit_status) ? "" : WithoutDigits(how + words);
  const bool again = std::exchange(cause_before_, cause) == cause && !cause.empty();
  if (delivered_ && !(again && Now() - start_at_ < kLongLifeSeconds)) deaths_ = 0;
  if (++deaths_ >= kMaxDeaths) {
    return Failure("actor ", task_, " died ", deaths_,
                   " times in a row: ", words.empty() ? "it " + how : words);
  }
  LOG(WARNING) << "actor " << task_ << " " << how << "; starting it again";
  start_at_ = Now() + kFirstPauseSeconds * (1 << (deaths_ - 1));
  return absl::OkStatus();
}

Launcher::Launcher(int count, const Settings& flags) {
  for (int task = 0; task < count; ++task) actors_.emplace_back(task, flags);
}

absl::Status Launcher::Supervise(const Inbox& inbox) {
  if (Now() - checked_at_ < kPollSeconds / 2) return absl::OkStatus();
  checked_at_ = Now();
  for (int task = 0; task < std::ssize(actors_); ++task) {
    SB_ASSIGN_OR_RETURN(const std::optional<int> exit_status, actors_[task].Poll());
    if (exit_status) SB_RETURN_IF_ERROR(actors_[task].Bury(*exit_status, inbox.failure(task)));
  }
  return absl::OkStatus();
}

absl::Status SuperviseActor(int task, const Settings& flags) {
  for (SupervisedActor actor(task, flags);;) {
    const bool delivered = actor.delivered();
    SB_ASSIGN_OR_RETURN(const std::optional<int> exit_status, actor.Poll());
    if (actor.delivered() && !delivered) LOG(INFO) << kDelivering;
    if (exit_status == 0) return absl::OkStatus();
    if (exit_status && absl::StartsWith(actor.last_words(), kNoLearner)) {
      return absl::DeadlineExceededError(actor.last_words());
    }
    if (exit_status) SB_RETURN_IF_ERROR(actor.Bury(*exit_status, absl::OkStatus()));
    SB_RETURN_IF_ERROR(Pause(kPollSeconds));
  }
}

}  // namespace springbok
