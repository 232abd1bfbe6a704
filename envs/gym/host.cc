#include "envs/gym/host.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "absl/log/log.h"
#include "absl/strings/str_split.h"
#include "common/clock.h"
#include "common/signals.h"
#include "common/text.h"

namespace springbok::gym {
namespace {

constexpr double kClosingSeconds = 2;
// Our own copy of the package comes first, so that its version is ours. The working folder is next.
constexpr const char* kProgram =
    "import sys; sys.path.insert(0, sys.argv.pop()); import springbok.host as h; h.main()";

struct Header {
  uint32_t kind;  // Of a reply: 0, or 1 for a failure, or 2 for bad input.
  uint32_t size;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Host>> Host::Start(const fs::path& python) {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return Failure("cannot start Python: ", ErrnoText());
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  Command command = {
      .program = python,
      .arguments = {python, "-u", "-c", kProgram, InstallPrefix() / "share/springbok/python"},
      .channel = theirs.get()};
  // Actors are one to a core, and a run should not depend on the order of a set of strings.
  for (const auto& [name, value] : {std::pair("OMP_NUM_THREADS", "1"),
                                    {"OPENBLAS_NUM_THREADS", "1"},
                                    {"PYTHONHASHSEED", "0"},
                                    {"PYGAME_HIDE_SUPPORT_PROMPT", "1"},
                                    {"SDL_AUDIODRIVER", "dummy"}}) {
    if (std::getenv(name) == nullptr) command.environment[name] = value;
  }
  SB_ASSIGN_OR_RETURN(std::unique_ptr<Process> process, Process::Start(command));
  return std::unique_ptr<Host>(new Host(std::move(ours), std::move(process)));
}

Host::~Host() {
  shutdown(socket_.get(), SHUT_RDWR);
  for (const double end = Now() + kClosingSeconds; !process_->Poll() && Now() < end;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

absl::StatusOr<std::string_view> Host::Ask(char request, std::string_view payload) {
  Header header = {static_cast<uint32_t>(request), static_cast<uint32_t>(payload.size())};
  buffer_.assign(reinterpret_cast<const char*>(&header), sizeof header).append(payload);
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t sent = send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return Lost();
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  SB_RETURN_IF_ERROR(Receive(&header, sizeof header));
  buffer_.resize(header.size);
  SB_RETURN_IF_ERROR(Receive(buffer_.data(), header.size));
  if (header.kind != 0 || Now() - listened_at_ > kPollSeconds) PassOutputOn();
  if (header.kind == 0) return buffer_;
  std::vector<std::string> lines = absl::StrSplit(buffer_, '\n');
  const std::string cause = Printable(lines.back(), 800);
  lines.pop_back();
  for (const std::string& line : lines) LOG(WARNING) << Printable(line);
  return header.kind == 2 ? BadInput(cause) : Failure(cause);
}

absl::Status Host::Receive(void* out, size_t size) {
  for (size_t done = 0; done < size;) {
    // Waiting in recv, this thread would also be woken, in vain, when Python takes the request.
    pollfd reply = {socket_.get(), POLLIN, 0};
    poll(&reply, 1, static_cast<int>(1000 * kPollSeconds));
    const ssize_t count =
        recv(socket_.get(), static_cast<char*>(out) + done, size - done, MSG_DONTWAIT);
    if (count > 0) {
      done += count;
      continue;
    }
    if (count == 0 || (errno != EAGAIN && errno != EINTR) || process_->Poll()) return Lost();
    PassOutputOn();
    SB_RETURN_IF_ERROR(CheckNotStopped());
  }
  return absl::OkStatus();
}

void Host::PassOutputOn() {
  listened_at_ = Now();
  for (const char c : process_->TakeOutput()) {
    if (c != '\n' && unfinished_line_.size() < 1000) unfinished_line_ += c;
    if (c != '\n' || unfinished_line_.empty()) continue;
    last_line_ = Printable(std::exchange(unfinished_line_, {}));
    LOG(INFO) << last_line_;
  }
}

absl::Status Host::Lost() {
  for (const double end = Now() + kClosingSeconds; !process_->Poll() && Now() < end;)
    SB_RETURN_IF_ERROR(Pause(0.01));
  PassOutputOn();
  return Failure("Python ", DescribeExit(process_->Poll().value_or(0)),
                 last_line_.empty() ? "" : " after: " + last_line_);
}

}  // namespace springbok::gym
