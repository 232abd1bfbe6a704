#include "sc2/client.h"

#include "absl/strings/str_join.h"
#include "common/text.h"

namespace springbok::sc2 {
namespace {

constexpr size_t kBlockBytes = 512 << 10;  // Holds a ladder map's observation.

}  // namespace

ReplyParser::ReplyParser() : block_(kBlockBytes), arena_(block_.data(), block_.size()) {}

const api::Response* ReplyParser::Parse(std::string_view bytes) {
  arena_.Reset();
  auto* reply = google::protobuf::Arena::Create<api::Response>(&arena_);
  return reply->ParseFromString(bytes) ? reply : nullptr;
}

absl::Status Client::Send(api::Request& request) {
  request.set_id(++sent_);
  if (!request.SerializeToString(&bytes_)) return Failure("was to be sent too large a request");
  awaited_.push_back({sent_, request.request_case()});
  return socket_->Write(bytes_, timeout_seconds_);
}

absl::StatusOr<const api::Response*> Client::Receive() {
  const Awaited awaited = awaited_.front();
  awaited_.pop_front();
  SB_ASSIGN_OR_RETURN(const std::string_view bytes, socket_->Read(timeout_seconds_));
  const api::Response* reply = parser_.Parse(bytes);
  if (reply == nullptr) return absl::UnavailableError("sent a malformed reply");
  // Older games do not echo the id.
  if (reply->id() != 0 && reply->id() != awaited.id) {
    return absl::UnavailableError(absl::StrCat("sent a malformed reply: it answers request ",
                                               reply->id(), ", not ", awaited.id));
  }
  if (reply->has_status()) status_ = reply->status();
  // A reply that has its payload succeeded, and any errors in it are only warnings.
  if (static_cast<int>(reply->response_case()) == awaited.field) return reply;
  if (reply->error().empty()) {
    return absl::UnavailableError("sent a malformed reply: it lacks what was asked for");
  }
  return absl::FailedPreconditionError("refused a request: " +
                                       Printable(absl::StrJoin(reply->error(), "; ")));
}

absl::StatusOr<const api::Response*> Client::Call(api::Request& request) {
  SB_RETURN_IF_ERROR(Send(request));
  return Receive();
}

}  // namespace springbok::sc2
