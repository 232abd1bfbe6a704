#include "actors/link.h"

#include <utility>

#include "absl/log/log.h"
#include "common/clock.h"
#include "common/signals.h"
#include "common/text.h"
#include "proto/protocol.h"

namespace springbok {
namespace {

constexpr double kReminderSeconds = 1;
constexpr double kMentionWaitingSeconds = 3;

}  // namespace

absl::StatusOr<Link> Link::Connect(const std::string& address, double timeout_seconds) {
  Link link;
  SB_ASSIGN_OR_RETURN(link.socket_, Socket::Connect(address));
  link.address_ = address;
  link.timeout_seconds_ = timeout_seconds;
  return link;
}

absl::StatusOr<wire::LearnerMessage::Settings> Link::Join(int task) {
  run_id_ = 0;
  wire::ActorMessage hello;
  hello.mutable_hello()->set_task(task);
  SB_ASSIGN_OR_RETURN(const Reply reply, Await(wire::LearnerMessage::kSettings, hello, true));
  run_id_ = reply.message.settings().run_id();
  return reply.message.settings();
}

void Link::Send(wire::ActorMessage& message) {
  message.set_run_id(run_id_);
  Frames frames;
  frames.push_back(ToFrame(message));
  socket_->Send(std::move(frames));
}

absl::StatusOr<Link::Reply> Link::Await(wire::LearnerMessage::BodyCase body) {
  wire::ActorMessage ping;
  ping.mutable_ping();
  return Await(body, ping, false);
}

absl::StatusOr<Link::Reply> Link::Await(wire::LearnerMessage::BodyCase body,
                                        wire::ActorMessage& reminder, bool send_now) {
  double heard = Now();
  double remind_at = send_now ? heard : heard + kReminderSeconds;
  bool mentioned = false;
  while (true) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    if (Now() >= remind_at) {
      Send(reminder);
      remind_at = Now() + kReminderSeconds;
    }
    std::optional<Frames> frames = socket_->Receive(kPollSeconds);
    if (Reply reply; frames && FromFrame(frames->front(), reply.message)) {
      heard = Now();
      SB_RETURN_IF_ERROR(CheckGoesOn(reply.message));
      if (frames->size() > 1) reply.payload = std::move((*frames)[1]);
      if (reply.message.body_case() == body) return reply;
    }
    if (Now() - heard > kMentionWaitingSeconds && !std::exchange(mentioned, true)) {
      LOG(INFO) << "waiting for a learner at " << address_;
    }
    if (Now() - heard > timeout_seconds_) {
      return absl::DeadlineExceededError(
          absl::StrCat("no learner answered at --learner_address=", address_, " for ",
                       timeout_seconds_, " seconds (--peer_timeout_secs)"));
    }
  }
}

absl::Status Link::CheckGoesOn(const wire::LearnerMessage& message) const {
  if (message.has_refused()) {
    return BadInput("the learner at ", address_,
                    " refused this actor: ", Printable(message.refused()));
  }
  if (message.protocol_version() != kProtocolVersion) {
    return BadInput("the learner at ", address_, " speaks protocol ", message.protocol_version(),
                    ", not ", kProtocolVersion, "; run the same release on both");
  }
  if (message.has_done()) return absl::OutOfRangeError("the run is done");
  // While joining, this only answers a ping from before.
  if (message.has_rejoin() && run_id_ != 0) return absl::AbortedError("the learner is a new one");
  return absl::OkStatus();
}

}  // namespace springbok
