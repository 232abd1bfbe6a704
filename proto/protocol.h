#pragma once

#include <cstdint>

#include "absl/log/check.h"
#include "common/socket.h"
#include "proto/wire.pb.h"

namespace springbok {

inline constexpr uint32_t kProtocolVersion = 4;

// Stamps an ActorMessage or a LearnerMessage with the protocol version and makes it a frame.
template <typename Message>
zmq::message_t ToFrame(Message& message) {
  message.set_protocol_version(kProtocolVersion);
  zmq::message_t frame(message.ByteSizeLong());
  CHECK(message.SerializeToArray(frame.data(), static_cast<int>(frame.size())));
  return frame;
}

// Sockets refuse frames over kMaxMessageBytes, so the size fits an int.
template <typename Message>
bool FromFrame(const zmq::message_t& frame, Message& message) {
  return message.ParseFromArray(frame.data(), static_cast<int>(frame.size()));
}

}  // namespace springbok
