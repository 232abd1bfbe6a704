#include "launch/outbox.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

namespace springbok {
namespace {

constexpr size_t kOutputEventBytes = 1 << 14;
constexpr size_t kMostUnsentBytes = 1 << 20;

}  // namespace

void Outbox::Add(const Event& event) {
  if (event.kind == Event::Kind::kOutput) {
    output_.erase(0, std::exchange(output_taken_, 0)).append(event.text);
  } else {
    events_ += EncodeEvent(event);
  }
}

// Once poll says that it is writable, a pipe or a socket takes PIPE_BUF bytes without blocking.
void Outbox::Send(int descriptor) {
  for (pollfd end = {descriptor, POLLOUT, 0}; !empty() && poll(&end, 1, 0) > 0;) {
    if (sending_.empty()) sending_ = TakeNext();
    const ssize_t written =
        write(descriptor, sending_.data(), std::min<size_t>(sending_.size(), PIPE_BUF));
    if (written < 0) {
      if (errno != EINTR && errno != EAGAIN) *this = {};
      return;
    }
    sending_.erase(0, written);
  }
}

bool Outbox::full() const { return output_.size() - output_taken_ > kMostUnsentBytes; }

std::string Outbox::TakeNext() {
  if (!events_.empty()) return std::exchange(events_, {});
  const Event piece = {Event::Kind::kOutput, output_.substr(output_taken_, kOutputEventBytes)};
  output_taken_ += piece.text.size();
  if (output_taken_ == output_.size()) output_.erase(0, std::exchange(output_taken_, 0));
  return EncodeEvent(piece);
}

}  // namespace springbok
