// ZeroMQ with safe settings: finite linger, bounded queues and messages, no blocking send, and no
// exception when a signal arrives.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <zmq.hpp>

#include "common/keys.h"
#include "common/status.h"

namespace springbok {

// A peer that sends a longer frame is disconnected.
inline constexpr int64_t kMaxMessageBytes = int64_t{1} << 30;

using Frames = std::vector<zmq::message_t>;

// Checks that `address` is HOST:PORT, with an IPv6 host in brackets. Port 0 picks a free one.
absl::Status ValidateAddress(const std::string& address);

// Used by one thread at a time. With keys, traffic is encrypted, and no message passes to or from a
// peer that lacks them.
class Socket {
 public:
  // A ROUTER: the first frame of each message names the peer.
  static absl::StatusOr<std::unique_ptr<Socket>> Listen(const std::string& address,
                                                        const std::optional<Keys>& keys = {});
  // A DEALER that connects in the background, and again whenever the connection breaks.
  static absl::StatusOr<std::unique_ptr<Socket>> Connect(const std::string& address,
                                                         const std::optional<Keys>& keys = {});

  ~Socket();

  // HOST:PORT as bound.
  std::string address() const;
  // False if the peer is gone or its queue is full. True does not prove delivery.
  bool Send(Frames frames);
  // Returns nothing after `seconds`, after a signal, or once `wake_fd` is readable.
  std::optional<Frames> Receive(double seconds, int wake_fd = -1);

  // Closing otherwise waits a moment for what has not been sent.
  void DropUnsentOnClose() { socket_.set(zmq::sockopt::linger, 0); }

  // How often Receive has found that only one side has a key, or that one has the wrong key.
  int64_t refusals() const { return refusals_; }

 private:
  Socket(zmq::socket_type type, const std::string& address);

  void NoteEvents();
  void JudgeHangUps();
  void Authenticate();

  zmq::context_t context_;  // Declared first, so that it outlives the sockets.
  zmq::socket_t socket_;
  zmq::socket_t events_;
  zmq::socket_t doorman_;
  std::string admitted_key_;
  std::string dialled_;  // Empty for one that listens.
  int64_t refusals_ = 0;
  int hang_ups_ = 0;  // In quick succession, since the last judgement.
  double hung_up_at_ = 0;
  bool greeted_ = false;  // At the last judgement.
};

// A frame that shares `bytes` instead of copying them.
zmq::message_t SharedFrame(std::shared_ptr<const std::string> bytes);

}  // namespace springbok
