#include "launch/child.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "actors/actor.h"
#include "common/console.h"
#include "common/text.h"
#include "launch/remote.h"

namespace springbok {
namespace {

constexpr const char* kSupervised = "SPRINGBOK_SUPERVISED";
constexpr std::string_view kOurs = "springbok: ";
constexpr size_t kTailBytes = 4096;
constexpr size_t kLongestLine = 1 << 20;
constexpr double kFrozenSeconds = 5;
constexpr double kGreetingSeconds = 2;

}  // namespace

// /proc/self/exe is still our program after a rebuild has replaced its file.
Command OwnProgram(const std::map<std::string, std::string>& flags,
                   std::map<std::string, std::string> environment) {
  environment[kSupervised] = "1";
  Command command = {"/proc/self/exe", {ExecutablePath().string()}, std::move(environment)};
  for (const bool role : {true, false}) {
    for (const auto& [name, value] : flags) {
      if (role == (name == "job_name" || name == "task")) {
        command.arguments.push_back(absl::StrCat("--", name, "=", value));
      }
    }
  }
  return command;
}

bool IsChild() { return std::getenv(kSupervised) != nullptr; }

Child::Child(std::string name, Command command, std::string order)
    : name_(std::move(name)), command_(std::move(command)), order_(std::move(order)) {}

absl::Status Child::Start() {
  SB_ASSIGN_OR_RETURN(process_, Process::Start(command_));
  started_at_ = greeted_at_ = Now();
  suspended_.Reset();
  tail_.clear();
  reached_ = delivered_ = false;
  if (!order_.empty()) process_->GiveInput(order_);
  return absl::OkStatus();
}

std::optional<int> Child::Poll() {
  if (!running()) return std::nullopt;
  if (!order_.empty() && Now() - greeted_at_ > kGreetingSeconds) {
    greeted_at_ = Now();
    process_->GiveInput(SignalOrder(0));
  }
  const std::optional<int> exit_status = process_->Poll();
  Read(process_->TakeOutput());
  if (exit_status) {
    Read("\n");
    process_.reset();
  }
  ShowLines(std::exchange(unshown_, {}));
  return exit_status;
}

void Child::Signal(int signal) {
  if (running() && (!reached_ || !process_->GiveInput(SignalOrder(signal))))
    process_->Signal(signal);
}

void Child::KillIfFrozen() {
  if (!running() || !process_->IsSuspended()) return suspended_.Reset();
  if (suspended_.Seconds() > kFrozenSeconds) process_->Signal(SIGKILL);
}

bool Child::closing() const {
  return running() && closing_at_ && Now() - *closing_at_ < 3 * kClosingNoticeSeconds;
}

// A very long line is heard in pieces.
void Child::Read(std::string_view output) {
  while (!output.empty()) {
    const std::string_view room = output.substr(0, kLongestLine - unfinished_line_.size());
    const size_t end = room.find('\n');
    const bool whole = end != std::string_view::npos;
    unfinished_line_ += room.substr(0, end);
    output.remove_prefix(whole ? end + 1 : room.size());
    if (!whole && unfinished_line_.size() < kLongestLine) return;
    if (!unfinished_line_.empty()) Hear(unfinished_line_);
    unfinished_line_.clear();
  }
}

void Child::Hear(std::string_view line) {
  if (line == kWorkerReady && !order_.empty()) {
    reached_ = true;
    return;
  }
  listener_ ? listener_(line) : Show(line);
  if (line.ends_with(kClosing)) {
    closing_at_ = Now();
    return;
  }
  if (line == kDelivering) {
    delivered_ = true;
    return;
  }
  if (absl::ConsumePrefix(&line, kOurs)) tail_.clear();
  absl::StrAppend(&tail_, absl::StripPrefix(line, "warning: "), "\n");
  if (tail_.size() > 2 * kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
}

void Child::Show(std::string_view line) {
  const bool ours = absl::ConsumePrefix(&line, kOurs);
  if (absl::ConsumePrefix(&line, "warning: ")) {
    ShowLines(std::exchange(unshown_, {}));
    LOG(WARNING) << name_ << ": " << Printable(line, kTailBytes);
  } else if (!ours && line != kDelivering) {
    line = absl::StripTrailingAsciiWhitespace(line);
    const bool plain = std::ranges::none_of(line, absl::ascii_iscntrl);
    absl::StrAppend(&unshown_, name_, ": ", plain ? line : Printable(line, line.size()), "\n");
  }
}

std::string Child::last_words() const { return LastWords(tail_); }

absl::Status Child::ErrorOf(int exit_status) const {
  const std::string words = last_words();
  if (!order_.empty() && !reached_) {
    const bool hopeless = exit_status != kSshFailed ||
                          absl::StrContains(words, "Permission denied") ||
                          absl::StrContains(words, "Host key verification failed");
    const std::string message = absl::StrCat("ssh could not start ", name_, ": ", words);
    return hopeless ? BadInput(message) : absl::UnavailableError(message);
  }
  if (exit_status == 2 && !words.empty()) return BadInput(words);
  if (!order_.empty() && exit_status == kSshFailed)
    return absl::UnavailableError("ssh lost " + name_);
  if (exit_status == 1 && !words.empty()) return Failure(words);
  return Failure(name_, " ", DescribeExit(exit_status));
}

}  // namespace springbok
