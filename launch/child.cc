#include "launch/child.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "common/console.h"
#include "common/text.h"
#include "launch/remote.h"

namespace springbok {
namespace {

constexpr size_t kTailBytes = 4096;
constexpr double kFrozenSeconds = 5;
constexpr double kPingSeconds = 2;
// A line that stays unfinished for this long, as a row of dots does, is shown as it is.
constexpr double kUnfinishedLineSeconds = 2;

// What can be read without waiting. A block is larger than any event.
std::string ReadAvailable(const Descriptor& from) {
  constexpr size_t kMostBytes = size_t{32} << 20;
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (bytes.size() < kMostBytes) {
    const ssize_t count = read(from.get(), block.data(), block.size());
    if (count <= 0) break;
    bytes.append(block.data(), count);
  }
  return bytes;
}

// Both return the descriptor to read, and leave in `theirs` the one that `command` hands on.
absl::StatusOr<Descriptor> AttachEventChannel(Command& command, Descriptor& theirs) {
  SB_ASSIGN_OR_RETURN(EventChannel channel, EventChannel::Make());
  theirs = std::move(channel.child_end);
  command.channel = theirs.get();
  command.environment[EventChannel::kVariable] = "1";
  return std::move(channel.supervisor_end);
}

absl::StatusOr<Descriptor> AttachErrorPipe(Command& command, Descriptor& theirs) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Failure("cannot start a process: ", ErrnoText());
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  theirs = Descriptor(ends[1]);
  command.errors = theirs.get();
  return Descriptor(ends[0]);
}

}  // namespace

// /proc/self/exe is still our program after a rebuild has replaced its file.
Command OwnProgram(const std::map<std::string, std::string>& flags,
                   std::map<std::string, std::string> environment) {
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

bool WasStopped(int exit_status) {
  const int signal = exit_status - 128;
  return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

Child::Child(std::string name, Command command, std::string request)
    : name_(std::move(name)), command_(std::move(command)), request_(std::move(request)) {}

absl::Status Child::Start() {
  Command command = command_;
  Descriptor theirs;
  SB_ASSIGN_OR_RETURN(side_channel_, remote() ? AttachErrorPipe(command, theirs)
                                              : AttachEventChannel(command, theirs));
  SB_ASSIGN_OR_RETURN(process_, Process::Start(command));
  started_at_ = pinged_at_ = Now();
  suspended_.Reset();
  tail_.clear();
  known_ = {};
  if (remote()) process_->GiveInput(request_);
  return absl::OkStatus();
}

std::optional<int> Child::Poll() {
  if (!running()) return std::nullopt;
  if (remote() && Now() - pinged_at_ > kPingSeconds) {
    pinged_at_ = Now();
    process_->GiveInput(SignalRequest(0));
  }
  const std::optional<int> exit_status = process_->Poll();
  Read(exit_status.has_value());
  if (exit_status) {
    process_.reset();
    side_channel_ = Descriptor();
  }
  return exit_status;
}

void Child::Signal(int signal) {
  if (running() && (!known_.worker_ready || !process_->GiveInput(SignalRequest(signal))))
    process_->Signal(signal);
}

void Child::KillIfFrozen() {
  if (!running() || !process_->IsSuspended()) return suspended_.Reset();
  if (suspended_.Seconds() > kFrozenSeconds) process_->Signal(SIGKILL);
}

bool Child::closing() const {
  return running() && known_.closing_at && Now() - *known_.closing_at < 3 * kClosingNoticeSeconds;
}

void Child::Read(bool ended) {
  const bool takes_output = ended || !output_paused_;
  const std::string printed = takes_output ? process_->TakeOutput() : "";
  const std::string side = ReadAvailable(side_channel_);
  PassOutputOn(output_.Add(remote() ? side : printed));
  ReadEvents(events_.Add(remote() ? printed : side));
  if (ended) ReadEvents(events_.Flush());
  if (ended || (takes_output && output_.age() > kUnfinishedLineSeconds))
    PassOutputOn(output_.Flush());
}

// A line that is no event is from the other machine's login scripts.
void Child::ReadEvents(std::string_view lines) {
  for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    Handle(DecodeEvent(line).value_or(Event{Event::Kind::kOutput, absl::StrCat(line, "\n")}));
  }
}

void Child::Handle(const Event& event) {
  switch (event.kind) {
    case Event::Kind::kOutput:
      return PassOutputOn(output_.Add(event.text));
    case Event::Kind::kError:
      known_.error = {static_cast<absl::StatusCode>(event.number),
                      Printable(event.text, kTailBytes)};
      break;
    case Event::Kind::kDelivered:
      known_.delivered = true;
      break;
    case Event::Kind::kClosing:
      known_.closing_at = Now();
      SendEvent(event);  // Our own supervisor must go on waiting too.
      break;
    case Event::Kind::kWorkerReady:
      known_.worker_ready = true;
      break;
    case Event::Kind::kExited:
      known_.exited = true;
      break;
    case Event::Kind::kWarning:
    case Event::Kind::kActorSilent:
      break;
  }
  listener_ ? listener_(event) : Show(event);
}

void Child::PassOutputOn(std::string lines) {
  if (lines.empty()) return;
  tail_.append(lines, lines.size() - std::min(lines.size(), kTailBytes));
  tail_.erase(0, tail_.size() - std::min(tail_.size(), kTailBytes));
  const Event event = {Event::Kind::kOutput, std::move(lines)};
  listener_ ? listener_(event) : Show(event);
}

void Child::Show(const Event& event) const {
  if (event.kind == Event::Kind::kOutput) ShowLines(PrintableLines(name_ + ": ", event.text));
  if (event.kind == Event::Kind::kWarning)
    LOG(WARNING) << name_ << ": " << Printable(event.text, kTailBytes);
}

// ssh has only its text to tell a refusal from a machine that is out of reach. No environment has
// run before the worker is ready.
bool Child::SshWasRefused() const {
  return !known_.worker_ready && (absl::StrContains(tail_, "Permission denied") ||
                                  absl::StrContains(tail_, "Host key verification failed"));
}

bool Child::Unreachable(int exit_status) const {
  return remote() && exit_status == kSshFailed && !known_.exited && !SshWasRefused();
}

absl::Status Child::ErrorOf(int exit_status) const {
  const std::string last_output = LastLines(tail_);
  if (remote() && !known_.worker_ready) {
    const std::string message = absl::StrCat("ssh could not start ", name_, ": ", last_output);
    return Unreachable(exit_status) ? absl::UnavailableError(message) : BadInput(message);
  }
  if (!known_.error.ok()) return known_.error;
  if (Unreachable(exit_status)) return absl::UnavailableError("ssh lost " + name_);
  return Failure(name_, " ", DescribeExit(exit_status, WasStopped(exit_status) ? "" : last_output));
}

}  // namespace springbok
