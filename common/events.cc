#include "common/events.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace springbok {
namespace {

constexpr std::string_view kEventPrefix = "springbok-event ";
// In the order of Event::Kind.
constexpr std::array<std::string_view, 8> kEventNames = {
    "warning", "error", "delivered", "closing", "actor-silent", "worker-ready", "output", "exited"};
constexpr size_t kLongestEventText = 8192;
constexpr int kInheritedChannel = 3;

int channel_to_supervisor = -1;

// -1 if `socket` is none.
int SocketOption(int socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

bool IsHalfFull(int socket) {
  int unread = 0;
  ioctl(socket, TIOCOUTQ, &unread);
  return unread > SocketOption(socket, SO_SNDBUF) / 2;
}

}  // namespace

std::string EncodeEvent(const Event& event) {
  return absl::StrCat(kEventPrefix, kEventNames[static_cast<size_t>(event.kind)], " ", event.number,
                      " ", absl::CEscape(event.text), "\n");
}

std::optional<Event> DecodeEvent(std::string_view line) {
  if (!absl::ConsumePrefix(&line, kEventPrefix)) return std::nullopt;
  const std::vector<std::string_view> parts =
      absl::StrSplit(absl::StripSuffix(line, "\n"), absl::MaxSplits(' ', 2));
  const auto* name = std::ranges::find(kEventNames, parts[0]);
  if (parts.size() != 3 || name == kEventNames.end()) return std::nullopt;
  Event event = {static_cast<Event::Kind>(name - kEventNames.begin())};
  if (!absl::SimpleAtoi(parts[1], &event.number) || !absl::CUnescape(parts[2], &event.text))
    return std::nullopt;
  return event;
}

absl::StatusOr<EventChannel> EventChannel::Make() {
  std::array<int, 2> ends = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0)
    return Failure("cannot start a process: ", ErrnoText());
  return EventChannel{Descriptor(ends[0]), Descriptor(ends[1])};
}

void AdoptEventChannel() {
  if (std::getenv(EventChannel::kVariable) == nullptr) return;
  unsetenv(EventChannel::kVariable);
  if (SocketOption(kInheritedChannel, SO_TYPE) != SOCK_SEQPACKET) return;
  channel_to_supervisor = kInheritedChannel;
  fcntl(channel_to_supervisor, F_SETFD, FD_CLOEXEC);
  // For a plug-in that forks and does not exec.
  pthread_atfork(nullptr, nullptr, [] {
    if (HasSupervisor()) close(std::exchange(channel_to_supervisor, -1));
  });
}

bool HasSupervisor() { return channel_to_supervisor >= 0; }

bool SendEvent(Event event) {
  const bool essential = event.kind == Event::Kind::kError || event.kind == Event::Kind::kDelivered;
  if (!HasSupervisor() || (!essential && IsHalfFull(channel_to_supervisor))) return false;
  if (event.text.size() > kLongestEventText) event.text.resize(kLongestEventText);
  const std::string line = EncodeEvent(event);
  return send(channel_to_supervisor, line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void ReportDelivered() {
  constexpr const char* kText = "delivering unrolls to the learner";
  if (!SendEvent({Event::Kind::kDelivered, kText})) LOG(INFO) << kText;
}

void ReportError(const absl::Status& error) {
  if (!SendEvent({Event::Kind::kError, std::string(error.message()), error.raw_code()}))
    LOG(ERROR) << error.message();
}

}  // namespace springbok
