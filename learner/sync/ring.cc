#include "learner/sync/ring.h"

#include <utility>

#include "common/network.h"

namespace springbok {
namespace {

// A new connection would have lost messages, and Group keeps the time itself.
constexpr SocketUse kRingUse = {.flag = "sync_interface", .drops_stalled = false};

}  // namespace

absl::StatusOr<std::unique_ptr<Ring>> Ring::Listen(const std::string& host,
                                                   const std::optional<Keys>& keys) {
  SB_ASSIGN_OR_RETURN(std::unique_ptr<Socket> socket,
                      Socket::Listen(HostPort{host, 0}.ToString(), keys, kRingUse));
  return std::unique_ptr<Ring>(new Ring(std::move(socket), keys));
}

absl::Status Ring::Connect(const std::string& next, std::string token) {
  token_ = std::move(token);
  SB_ASSIGN_OR_RETURN(to_next_, Socket::Connect(next, keys_, kRingUse));
  return absl::OkStatus();
}

bool Ring::Send(std::string_view bytes) {
  if (!to_next_->Send(FramesOf({token_, bytes}))) return false;
  ++sent_;
  return true;
}

std::optional<zmq::message_t> Ring::Receive(double seconds) {
  std::optional<Frames> frames = from_previous_->Receive(seconds);
  if (!frames || frames->size() != 3 || (*frames)[1].to_string_view() != token_)
    return std::nullopt;
  previous_id_ = frames->front().to_string();
  ++received_;
  return std::move(frames->back());
}

bool Ring::NextHasGone() {
  while (const std::optional<Frames> frames = to_next_->Receive(0))
    goodbye_ = frames->back().to_string();
  return to_next_->was_disconnected();
}

void Ring::SayGoodbye() {
  if (received_ > 0) from_previous_->Send(FramesOf({previous_id_, absl::StrCat(received_)}));
}

}  // namespace springbok
