// ZeroMQ with safe settings: finite linger, bounded queues and messages, no blocking send, and no
// exception when a signal arrives.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <zmq.hpp>

#include "common/keys.h"
#include "common/status.h"

namespace springbok {

// A peer that sends a longer frame is disconnected.
inline constexpr int64_t kMaxMessageBytes = int64_t{1} << 30;

using Frames = std::vector<zmq::message_t>;
Frames FramesOf(std::initializer_list<std::string_view> parts);

struct SocketUse {
  std::string_view flag = "learner_address";  // Named in errors about the address.
  bool drops_stalled = true;  // A connection that delivers nothing for some seconds is made anew.
};

// Checks that `address` is HOST:PORT, with an IPv6 host in brackets. Port 0 picks a free one.
absl::Status ValidateAddress(const std::string& address);

// Used by one thread at a time. With keys, traffic is encrypted, and no message passes to or from a
// peer that lacks them.
class Socket {
 public:
  // A ROUTER: the first frame of each message names the peer.
  static absl::StatusOr<std::unique_ptr<Socket>> Listen(const std::string& address,
                                                        const std::optional<Keys>& keys = {},
                                                        const SocketUse& use = {});
  // A DEALER that connects in the background, and again whenever the connection breaks.
  static absl::StatusOr<std::unique_ptr<Socket>> Connect(const std::string& address,
                                                         const std::optional<Keys>& keys = {},
                                                         const SocketUse& use = {});

  ~Socket();

  // HOST:PORT as bound.
  std::string address() const;
  // False if the peer is gone or its queue is full. True does not prove delivery.
  bool Send(Frames frames);
  // Returns nothing after `seconds`, after a signal, or once `wake_fd` is readable.
  std::optional<Frames> Receive(double seconds, int wake_fd = -1);

  // Makes closing discard unsent messages at once, instead of waiting a moment for them.
  void DropUnsentOnClose() { socket_.set(zmq::sockopt::linger, 0); }

  // How often Receive has found that only one side has a key, or that one has the wrong key.
  int64_t refusals() const { return refusals_; }
  // For a DEALER: whether Receive has found that a working connection ended.
  bool was_disconnected() const { return was_disconnected_; }

 private:
  Socket(zmq::socket_type type, const std::string& address, const SocketUse& use);

  void NoteEvents();
  void JudgeHangUps();
  void Authenticate();

  zmq::context_t context_;  // Declared first, so that it outlives the sockets.
  zmq::socket_t socket_;
  zmq::socket_t events_;
  zmq::socket_t authenticator_;
  std::string admitted_key_;
  std::string dialled_;  // The address connected to; empty for a socket that listens.
  int64_t refusals_ = 0;
  bool was_connected_ = false;
  bool was_disconnected_ = false;
  int hang_ups_ = 0;  // Hang-ups in quick succession since the last JudgeHangUps.
  double hung_up_at_ = 0;
  bool greeted_ = false;  // Whether the peer sent a greeting in the last JudgeHangUps.
};

// A frame that shares `bytes` instead of copying them.
zmq::message_t SharedFrame(std::shared_ptr<const std::string> bytes);

}  // namespace springbok
