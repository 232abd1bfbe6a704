#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/status.h"

namespace springbok::sc2 {

inline constexpr size_t kMaxReplyBytes = size_t{64} << 20;

// A WebSocket to the game. Every call has a deadline, and gives kCancelled after a stop signal.
// After any error it is of no more use. Messages say what the peer did, as in "hung up".
class WebSocket {
 public:
  // Called about ten times a second during a wait. An error ends the wait.
  using Watch = std::function<absl::Status()>;

  explicit WebSocket(Watch watch);
  ~WebSocket();

  // kNotFound if nothing listens, kFailedPrecondition if the endpoint is not ready yet, kAborted if
  // the peer hangs up or stays silent, and kUnknown if it is no WebSocket.
  absl::Status Open(const std::string& host, int port, double seconds);

  // These fail with kUnavailable. A message is valid until the next Read.
  absl::Status Write(std::string_view message, double seconds);
  absl::StatusOr<std::string_view> Read(double seconds);

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace springbok::sc2
