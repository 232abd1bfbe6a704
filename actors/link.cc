#include "actors/link.h"

#include <utility>

#include "absl/log/log.h"
#include "common/clock.h"
#include "common/network.h"
#include "common/signals.h"
#include "common/text.h"
#include "proto/protocol.h"

namespace springbok {
namespace {

constexpr double kReminderSeconds = 1;
constexpr double kMentionWaitingSeconds = 3;
// A learner that we were passed on to may come back at another address.
constexpr double kAskAgainSeconds = 20;

// A loopback address from the first learner means that learner's machine, which need not be ours.
std::string SeenFromHere(const std::string& address, const std::string& first_learner) {
  if (!ValidateAddress(address).ok()) return address;
  HostPort seen = HostPort::Of(address);
  const std::string host = HostPort::Of(first_learner).host;
  if (IsLoopback(seen.host) && !IsLoopback(host)) seen.host = host;
  return seen.ToString();
}

}  // namespace

absl::StatusOr<Link> Link::Connect(const std::string& address, double timeout_seconds,
                                   const std::optional<Keys>& keys) {
  Link link;
  link.keys_ = keys;
  link.first_address_ = address;
  link.timeout_seconds_ = timeout_seconds;
  SB_RETURN_IF_ERROR(link.Dial(address));
  return link;
}

absl::Status Link::Dial(const std::string& address) {
  if (address == address_) return absl::OkStatus();
  SB_ASSIGN_OR_RETURN(socket_, Socket::Connect(address, keys_));
  address_ = address;
  is_loopback_ = IsLoopback(HostPort::Of(address).host);
  return absl::OkStatus();
}

absl::StatusOr<wire::LearnerMessage::Settings> Link::Join(int actor_id) {
  run_id_ = 0;
  if (actor_id >= 0) actor_id_ = actor_id;
  SB_RETURN_IF_ERROR(Dial(first_address_));
  while (true) {
    wire::ActorMessage hello;
    hello.mutable_hello()->set_actor(actor_id_);
    SB_ASSIGN_OR_RETURN(const Reply reply, Await(wire::LearnerMessage::kSettings, hello, true));
    if (reply.message.has_settings()) {
      run_id_ = reply.message.settings().run_id();
      if (actor_id_ < 0) actor_id_ = reply.message.settings().actor();
      return reply.message.settings();
    }
    const std::string next = SeenFromHere(reply.message.redirect().address(), first_address_);
    if (address_ != first_address_ || next == address_ || !ValidateAddress(next).ok()) {
      return Failure("the learner at ", address_, " passed this actor on to ", Printable(next),
                     ", which cannot be right");
    }
    actor_id_ = reply.message.redirect().actor();
    SB_RETURN_IF_ERROR(Dial(next));
  }
}

absl::StatusOr<std::string> Link::AskStatus() {
  wire::ActorMessage request;
  request.mutable_status();
  SB_ASSIGN_OR_RETURN(const Reply reply, Await(wire::LearnerMessage::kStatus, request, true));
  return reply.message.status();
}

absl::Status Link::Send(wire::ActorMessage& message) {
  if (message.ByteSizeLong() > kMaxMessageBytes) {
    return BadInput("a message is larger than 1 GiB; lower --envs_per_actor or --unroll_length");
  }
  message.set_run_id(run_id_);
  sent_at_ = Now();
  Frames frames;
  frames.push_back(ToFrame(message));
  socket_->Send(std::move(frames));
  return absl::OkStatus();
}

absl::StatusOr<Link::Reply> Link::Await(wire::LearnerMessage::BodyCase body) {
  wire::ActorMessage ping;
  ping.mutable_ping();
  return Await(body, ping, false);
}

absl::StatusOr<Link::Reply> Link::Await(wire::LearnerMessage::BodyCase body,
                                        wire::ActorMessage& reminder, bool send_now) {
  WaitClock silence;
  double remind_at = Now() + (send_now ? 0 : kReminderSeconds);
  bool mentioned = false;
  while (true) {
    SB_RETURN_IF_ERROR(CheckNotStopped());
    if (Now() >= remind_at) {
      SB_RETURN_IF_ERROR(Send(reminder));
      remind_at = Now() + kReminderSeconds;
    }
    std::optional<Frames> frames = socket_->Receive(kPollSeconds);
    if (Reply reply; frames && FromFrame(frames->front(), reply.message)) {
      silence.Reset();
      SB_RETURN_IF_ERROR(CheckGoesOn(reply.message));
      if (frames->size() > 1) reply.payload = std::move((*frames)[1]);
      for (size_t i = 2; i < frames->size(); ++i) reply.more.push_back(std::move((*frames)[i]));
      const bool passed_on = reminder.has_hello() && reply.message.has_redirect();
      if (reply.message.body_case() == body || passed_on) return reply;
    }
    if (silence.Seconds() > kMentionWaitingSeconds && !std::exchange(mentioned, true)) {
      LOG(INFO) << "waiting for a learner at " << address_;
    }
    SB_RETURN_IF_ERROR(CheckSilence(silence.Seconds()));
  }
}

absl::Status Link::CheckSilence(double seconds) const {
  if (socket_->refusals() > 0) {
    return BadInput("the handshake with ", address_, " failed; ",
                    keys_ ? "the learner has another --key_file, or none"
                          : "if that is a learner, it needs its --key_file");
  }
  if (seconds > timeout_seconds_) {
    return absl::DeadlineExceededError(
        absl::StrCat("no learner answered at --learner_address=", address_, " for ",
                     timeout_seconds_, " seconds (--peer_timeout_secs)"));
  }
  if (address_ != first_address_ && seconds > kAskAgainSeconds) {
    return absl::AbortedError("the learner is silent");
  }
  return absl::OkStatus();
}

absl::Status Link::KeepAlive() {
  SB_RETURN_IF_ERROR(CheckNotStopped());
  if (Now() - sent_at_ < kReminderSeconds) return absl::OkStatus();
  while (const std::optional<Frames> frames = socket_->Receive(0)) {
    if (wire::LearnerMessage message; FromFrame(frames->front(), message)) {
      SB_RETURN_IF_ERROR(CheckGoesOn(message));
    }
  }
  wire::ActorMessage working;
  working.mutable_working();
  return Send(working);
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
