#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sc2/api.h"
#include "sc2/websocket.h"

namespace springbok::sc2 {

// Parses replies into memory that it reuses.
class ReplyParser {
 public:
  ReplyParser();
  // Null if the bytes are not a reply. Valid until the next call.
  const api::Response* Parse(std::string_view bytes);

 private:
  std::vector<char> block_;
  google::protobuf::Arena arena_;
};

// Requests and their replies, which come in order. Several requests may be sent before the first
// reply is read.
//
// kFailedPrecondition means that the game refused a request, and the conversation goes on. After
// any other error it is over. Messages are as WebSocket's.
class Client {
 public:
  Client(std::unique_ptr<WebSocket> socket, double timeout_seconds)
      : socket_(std::move(socket)), timeout_seconds_(timeout_seconds) {}

  absl::Status Send(api::Request& request);
  // The reply to the oldest request. Valid until the next one is received.
  absl::StatusOr<const api::Response*> Receive();
  absl::StatusOr<const api::Response*> Call(api::Request& request);

  void set_timeout(double seconds) { timeout_seconds_ = seconds; }
  // The game's status, from the last reply that had one.
  api::Status status() const { return status_; }

 private:
  struct Awaited {
    uint32_t id;
    int field;  // The request's field number, which the reply's payload also has.
  };

  std::unique_ptr<WebSocket> socket_;
  double timeout_seconds_;
  uint32_t sent_ = 0;
  std::deque<Awaited> awaited_;
  std::string bytes_;
  ReplyParser parser_;
  api::Status status_ = api::unknown;
};

}  // namespace springbok::sc2
