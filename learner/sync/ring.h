#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/socket.h"

namespace springbok {

// One learner's two connections in a ring of them all: it sends to the next, and receives from the
// one before. No call waits for longer than it is told to. Used by one thread.
class Ring {
 public:
  // On a port of the kernel's choosing.
  static absl::StatusOr<std::unique_ptr<Ring>> Listen(const std::string& host,
                                                      const std::optional<Keys>& keys);

  std::string address() const { return from_previous_->address(); }
  // Only messages with the same `token` will be received.
  absl::Status Connect(const std::string& next, std::string token);

  // False if there is no room for it yet.
  bool Send(std::string_view bytes);
  std::optional<zmq::message_t> Receive(double seconds);
  bool NextHasGone();
  // Whether the next learner has gone without confirming, by a goodbye, all that we have sent.
  bool Broken() { return NextHasGone() && goodbye_ != absl::StrCat(sent_); }
  // Tells the learner before this one that we leave in good order, so that it does not take the
  // closed connection for a failure while it waits for its own last message.
  void SayGoodbye();

 private:
  Ring(std::unique_ptr<Socket> socket, std::optional<Keys> keys)
      : keys_(std::move(keys)), from_previous_(std::move(socket)) {}

  std::optional<Keys> keys_;
  std::unique_ptr<Socket> from_previous_;
  std::unique_ptr<Socket> to_next_;
  std::string token_;
  std::string previous_id_;
  int64_t sent_ = 0;
  int64_t received_ = 0;
  std::string goodbye_;  // The next learner's: how many messages it had received.
};

}  // namespace springbok
