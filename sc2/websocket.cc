#include "sc2/websocket.h"

#include <fcntl.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket.hpp>
#include <optional>
#include <utility>

#include "common/clock.h"
#include "common/signals.h"

namespace springbok::sc2 {
namespace {

namespace asio = boost::asio;
namespace websocket = boost::beast::websocket;
using boost::system::error_code;
using Tcp = asio::ip::tcp;

bool HungUp(const error_code& error) {
  return error == asio::error::eof || error == asio::error::connection_reset ||
         error == asio::error::broken_pipe || error == websocket::error::closed ||
         error == boost::beast::http::error::end_of_stream;
}

absl::Status Lost(const error_code& error, double seconds) {
  if (!error) return absl::OkStatus();
  if (error == asio::error::timed_out) {
    return absl::UnavailableError(
        absl::StrCat("did not answer within ", seconds, " seconds (--sc2_timeout_secs)"));
  }
  if (error == websocket::error::message_too_big) {
    return absl::UnavailableError(
        absl::StrCat("sent a reply that is too large: over ", kMaxReplyBytes >> 20, " MiB"));
  }
  return absl::UnavailableError(HungUp(error) ? "closed the connection"
                                              : "broke the connection: " + error.message());
}

}  // namespace

struct WebSocket::Stream {
  // Runs the operation that `start` begins. Running out of time is the error timed_out.
  template <typename Start>
  absl::StatusOr<error_code> Await(double seconds, const Start& start) {
    result.reset();
    start([this](const error_code& error, const auto&...) { result = error; });
    context.restart();
    absl::Status status;
    for (WaitClock clock; status.ok() && clock.Seconds() < seconds;) {
      context.run_for(std::chrono::duration_cast<std::chrono::milliseconds>(
          std::chrono::duration<double>(kPollSeconds)));
      if (result) return *result;
      status = CheckNotStopped();
      if (watch) status.Update(watch());
    }
    // The operation must end before the buffers that it was given do.
    error_code error;
    error = socket.next_layer().close(error);
    context.run();
    if (!status.ok()) return status;
    return error_code(asio::error::timed_out);
  }

  Watch watch;
  asio::io_context context{1};
  websocket::stream<Tcp::socket, /*deflateSupported=*/false> socket{context};
  boost::beast::flat_buffer buffer;
  std::optional<error_code> result;
};

WebSocket::WebSocket(Watch watch) : stream_(std::make_unique<Stream>()) {
  stream_->watch = std::move(watch);
  stream_->socket.binary(true);
  stream_->socket.auto_fragment(false);
  stream_->socket.secure_prng(false);
  stream_->socket.read_message_max(kMaxReplyBytes);
}

WebSocket::~WebSocket() = default;

absl::Status WebSocket::Open(const std::string& host, int port, double seconds) {
  Tcp::socket& tcp = stream_->socket.next_layer();
  error_code error;
  const auto addresses = Tcp::resolver(stream_->context).resolve(host, absl::StrCat(port), error);
  if (error) return absl::UnknownError("cannot be found: " + error.message());
  SB_ASSIGN_OR_RETURN(error, stream_->Await(seconds, [&](auto done) {
    asio::async_connect(tcp, addresses, done);
  }));
  if (error) return absl::NotFoundError(error.message());
  error = tcp.set_option(Tcp::no_delay(true), error);
  // Close on exec, or a game that is launched later would inherit this connection and keep it open.
  fcntl(tcp.native_handle(), F_SETFD, FD_CLOEXEC);

  websocket::response_type response;
  const std::string authority =
      absl::StrCat(host.find(':') == std::string::npos ? host : "[" + host + "]", ":", port);
  SB_ASSIGN_OR_RETURN(error, stream_->Await(seconds, [&](auto done) {
    stream_->socket.async_handshake(response, authority, "/sc2api", done);
  }));
  if (!error) return absl::OkStatus();
  if (HungUp(error)) return absl::AbortedError("hung up during the handshake");
  if (error == asio::error::timed_out) return absl::AbortedError("did not answer the handshake");
  if (error != websocket::error::upgrade_declined) {
    return absl::UnknownError("does not speak the game's protocol: " + error.message());
  }
  const std::string answer = absl::StrCat("answers HTTP ", response.result_int(), " for /sc2api");
  return response.result_int() == 404 ? absl::FailedPreconditionError(answer)
                                      : absl::UnknownError(answer);
}

absl::Status WebSocket::Write(std::string_view message, double seconds) {
  SB_ASSIGN_OR_RETURN(const error_code error, stream_->Await(seconds, [&](auto done) {
    stream_->socket.async_write(asio::buffer(message), done);
  }));
  return Lost(error, seconds);
}

absl::StatusOr<std::string_view> WebSocket::Read(double seconds) {
  stream_->buffer.clear();
  SB_ASSIGN_OR_RETURN(const error_code error, stream_->Await(seconds, [&](auto done) {
    stream_->socket.async_read(stream_->buffer, done);
  }));
  SB_RETURN_IF_ERROR(Lost(error, seconds));
  return std::string_view(static_cast<const char*>(stream_->buffer.data().data()),
                          stream_->buffer.size());
}

}  // namespace springbok::sc2
