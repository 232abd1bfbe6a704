#include "envs/gym/host.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <thread>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "common/clock.h"
#include "common/console.h"
#include "common/signals.h"
#include "common/text.h"
#include "envs/python.h"
#include "envs/timeouts.h"

namespace springbok::gym {
namespace {

constexpr double kExitSeconds = 5;
// When closing, a request that is still running gets SIGINT after the first of these times, and is
// no longer waited for after the second.
constexpr double kFinishingSeconds = 3;
constexpr double kInterruptedSeconds = 8;
constexpr size_t kLongestLine = 1 << 16;

struct Header {
  uint32_t kind;  // Of a reply: 0, or 1 for a failure, or 2 for bad input.
  uint32_t size;
};

std::string_view VerbOf(char request) {
  return request == 'M' ? "be made" : request == 'P' ? "render" : request == 'S' ? "step" : "reset";
}

}  // namespace

absl::StatusOr<std::unique_ptr<Host>> Host::Start(const fs::path& python, int slots,
                                                  double timeout_seconds) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Failure("cannot start Python: ", ErrnoText());
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  Command command = PythonCommand(python, "host");
  command.channel = theirs.get();
  command.shared = slots;
  // Actors are one to a core, and a run should not depend on the order of a set of strings.
  for (const auto& [name, value] : {std::pair("OMP_NUM_THREADS", "1"),
                                    {"OPENBLAS_NUM_THREADS", "1"},
                                    {"PYTHONHASHSEED", "0"},
                                    {"PYGAME_HIDE_SUPPORT_PROMPT", "1"},
                                    {"SDL_AUDIODRIVER", "dummy"}}) {
    if (std::getenv(name) == nullptr) command.environment[name] = value;
  }
  SB_ASSIGN_OR_RETURN(std::unique_ptr<Process> process, Process::Start(command));
  return std::unique_ptr<Host>(new Host(std::move(ours), std::move(process), timeout_seconds));
}

Host::~Host() {
  shutdown(socket_.get(), SHUT_WR);
  if (AwaitClosing()) {
    AwaitExit();
  } else if (awaited_ == 0) {
    LOG(WARNING) << "an environment did not close in " << kClosingSeconds << " seconds";
  }
  PassOutputOn();
  if (!unfinished_line_.empty()) ShowLines(unfinished_line_ + "\n");
}

// Python sends a byte before it closes each game, which restarts the wait.
bool Host::AwaitClosing() {
  ClosingNotice notice;
  bool interrupted = false;
  buffer_.resize(kLongestLine);
  for (WaitClock silence;
       silence.Seconds() < (awaited_ > 0 ? kInterruptedSeconds : kClosingSeconds);) {
    const ssize_t count = Listen(buffer_.data(), buffer_.size());
    if (count < 0) return true;
    if (count > 0) {
      // A reply that is only a header may be followed by a request that hangs.
      awaited_ = count == sizeof(Header) ? std::max(awaited_ - 1, 0) : 0;
      silence.Reset();
    }
    if (awaited_ > 0 && silence.Seconds() > kFinishingSeconds && !std::exchange(interrupted, true))
      process_->Signal(SIGINT);
    notice.Repeat();
  }
  return false;
}

void Host::AwaitExit() {
  ClosingNotice notice;
  for (WaitClock waited; !process_->Poll() && waited.Seconds() < kExitSeconds; notice.Repeat()) {
    PassOutputOn();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

absl::StatusOr<std::string_view> Host::Ask(char request, std::string_view payload,
                                           std::string_view level) {
  SB_RETURN_IF_ERROR(Send(request, payload));
  return Await(request, level);
}

absl::Status Host::Send(char request, std::string_view payload) {
  ++awaited_;
  const Header header = {static_cast<uint32_t>(request), static_cast<uint32_t>(payload.size())};
  buffer_.assign(reinterpret_cast<const char*>(&header), sizeof header).append(payload);
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t sent = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return Lost();
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> Host::Await(char request, std::string_view level) {
  Header header = {};
  SB_RETURN_IF_ERROR(Receive(&header, sizeof header, request, level));
  buffer_.resize(header.size);
  SB_RETURN_IF_ERROR(Receive(buffer_.data(), header.size, request, level));
  --awaited_;
  if (header.kind != 0 || Now() - listened_at_ > kPollSeconds) PassOutputOn();
  if (header.kind == 0) return buffer_;
  std::vector<std::string> lines = absl::StrSplit(buffer_, '\n');
  const std::string cause = Printable(lines.back(), 800);
  lines.pop_back();
  for (const std::string& line : lines) LOG(WARNING) << Printable(line);
  return header.kind == 2 ? BadInput(cause) : Failure(cause);
}

ssize_t Host::Listen(char* out, size_t size) {
  // Waiting in recv, this thread would also be woken, in vain, when Python takes the request.
  pollfd reply = {socket_.get(), POLLIN, 0};
  poll(&reply, 1, static_cast<int>(1000 * kPollSeconds));
  const ssize_t count = recv(socket_.get(), out, size, MSG_DONTWAIT);
  if (count > 0) return count;
  if (count == 0 || (errno != EAGAIN && errno != EINTR) || process_->Poll()) return -1;
  PassOutputOn();
  return 0;
}

absl::Status Host::Receive(void* out, size_t size, char request, std::string_view level) {
  std::optional<CallTimer> timer;
  for (size_t done = 0; done < size;) {
    const ssize_t count = Listen(static_cast<char*>(out) + done, size - done);
    if (count < 0) return Lost();
    done += count;
    if (count > 0) continue;
    SB_RETURN_IF_ERROR(CheckNotStopped());
    if (!timer) timer.emplace(absl::StrCat(level, " to ", VerbOf(request)), timeout_seconds_);
    if (absl::Status waited = timer->Check(); !waited.ok()) {
      process_->Signal(SIGUSR1);
      return waited;
    }
  }
  return absl::OkStatus();
}

void Host::PassOutputOn() {
  listened_at_ = Now();
  std::string& output = unfinished_line_;
  output += process_->TakeOutput();
  size_t whole = output.rfind('\n') + 1;
  if (output.size() - whole > kLongestLine) whole = output.append("\n").size();
  const std::string_view lines = std::string_view(output).substr(0, whole);
  ShowLines(lines);
  if (const std::string_view said = absl::StripTrailingAsciiWhitespace(lines); !said.empty())
    last_line_ = Printable(said.substr(said.rfind('\n') + 1));
  output.erase(0, whole);
}

absl::Status Host::Lost() {
  AwaitExit();
  PassOutputOn();
  SB_RETURN_IF_ERROR(CheckNotStopped());
  return Failure("Python ", DescribeExit(process_->Poll().value_or(0), last_line_));
}

}  // namespace springbok::gym
