#pragma once

#include <memory>
#include <string>

#include "common/socket.h"
#include "proto/wire.pb.h"

namespace springbok {

// An actor's side of the conversation with the learner.
//
// Its waits end with kCancelled after a stop signal, kOutOfRange when the run is done, kAborted
// when the learner has forgotten this actor and Join must be called again, kInvalidArgument when
// the learner refuses it, and kDeadlineExceeded when the learner stays silent.
class Link {
 public:
  struct Reply {
    wire::LearnerMessage message;
    zmq::message_t payload;  // The second frame, or empty.
    Frames more;             // Those after it.
  };

  static absl::StatusOr<Link> Connect(const std::string& address, double timeout_seconds,
                                      const std::optional<Keys>& keys = {});

  // The learner may pass the actor on to another, and gives it an id if `actor_id` is -1.
  absl::StatusOr<wire::LearnerMessage::Settings> Join(int actor_id);
  int actor_id() const { return actor_id_; }
  // Whether the learner is reached through the loopback interface.
  bool is_loopback() const { return is_loopback_; }
  // As in status.json. Needs no Join.
  absl::StatusOr<std::string> AskStatus();
  // Fails only for a message that is too large. One is lost only with its connection, and then
  // the next wait ends with kAborted.
  absl::Status Send(wire::ActorMessage& message);
  absl::StatusOr<Reply> Await(wire::LearnerMessage::BodyCase body);
  // For an actor that awaits nothing. About once a second, tells the learner that it is at work,
  // and ends as a wait would if the learner has said that it should.
  absl::Status KeepAlive();
  // For an actor that has nothing more to say, so that it can exit at once.
  void Abandon() { socket_->DropUnsentOnClose(); }

 private:
  Link() = default;
  // Sends `reminder` after each second of silence.
  absl::StatusOr<Reply> Await(wire::LearnerMessage::BodyCase body, wire::ActorMessage& reminder,
                              bool send_now);

  absl::Status Dial(const std::string& address);
  absl::Status CheckSilence(double seconds) const;
  absl::Status CheckGoesOn(const wire::LearnerMessage& message) const;

  std::unique_ptr<Socket> socket_;
  std::optional<Keys> keys_;
  std::string first_address_;
  std::string address_;
  bool is_loopback_ = false;
  int actor_id_ = -1;
  double timeout_seconds_ = 0;
  double sent_at_ = 0;
  uint64_t run_id_ = 0;  // 0 until the learner has answered a Hello.
};

}  // namespace springbok
