#include "common/socket.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <array>
#include <cerrno>
#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"

namespace springbok {
namespace {

// Credits keep far fewer messages than this in flight.
constexpr int kHighWaterMark = 64;
constexpr int kLingerMilliseconds = 500;

// ZeroMQ binds to addresses and interface names, but does not look host names up.
std::string Resolve(const std::string& address) {
  const size_t colon = address.rfind(':');
  const addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (address.starts_with('[') || address.starts_with('*') ||
      getaddrinfo(address.substr(0, colon).c_str(), nullptr, &hints, &found) != 0) {
    return address;
  }
  std::array<char, INET_ADDRSTRLEN> host = {};
  inet_ntop(AF_INET, &reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr, host.data(),
            host.size());
  freeaddrinfo(found);
  return host.data() + address.substr(colon);
}

template <typename Call>
auto RetryOnSignal(Call call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

}  // namespace

absl::Status ValidateAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  int port = -1;
  if (colon == 0 || colon == std::string::npos ||
      address.find_first_of("/ ;") != std::string::npos ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
    return BadInput("it must be HOST:PORT with a port up to 65535, such as 127.0.0.1:8000");
  }
  return absl::OkStatus();
}

Socket::Socket(zmq::socket_type type, const std::string& address) : socket_(context_, type) {
  socket_.set(zmq::sockopt::linger, kLingerMilliseconds);
  socket_.set(zmq::sockopt::sndhwm, kHighWaterMark);
  socket_.set(zmq::sockopt::rcvhwm, kHighWaterMark);
  socket_.set(zmq::sockopt::maxmsgsize, kMaxMessageBytes);
  socket_.set(zmq::sockopt::ipv6, address.starts_with('['));
  socket_.set(zmq::sockopt::tcp_keepalive, 1);
  socket_.set(zmq::sockopt::tcp_keepalive_idle, 10);
  socket_.set(zmq::sockopt::tcp_keepalive_intvl, 5);
}

absl::StatusOr<std::unique_ptr<Socket>> Socket::Listen(const std::string& address) try {
  std::unique_ptr<Socket> socket(new Socket(zmq::socket_type::router, address));
  socket->socket_.set(zmq::sockopt::router_mandatory, true);
  socket->socket_.bind("tcp://" + Resolve(address));
  return socket;
} catch (const zmq::error_t& error) {
  const bool foreign = error.num() == ENODEV || error.num() == EADDRNOTAVAIL;
  return BadInput("cannot listen on --learner_address=", address, ": ",
                  error.num() == EADDRINUSE ? "the port is already in use"
                  : foreign                 ? "it is not an address of this machine"
                                            : error.what());
}

absl::StatusOr<std::unique_ptr<Socket>> Socket::Connect(const std::string& address) try {
  std::unique_ptr<Socket> socket(new Socket(zmq::socket_type::dealer, address));
  // Few messages may wait for a learner that is not there. ZMQ_IMMEDIATE would allow none, but
  // it also discards what a learner said just before it left, such as that the run is done.
  socket->socket_.set(zmq::sockopt::sndhwm, kHighWaterMark / 8);
  socket->socket_.connect("tcp://" + address);
  return socket;
} catch (const zmq::error_t& error) {
  return BadInput("cannot connect to --learner_address=", address, ": ", error.what());
}

std::string Socket::address() const {
  return socket_.get(zmq::sockopt::last_endpoint).substr(sizeof "tcp://" - 1);
}

bool Socket::Send(Frames frames) try {
  for (zmq::message_t& frame : frames) {
    const auto more = &frame == &frames.back() ? zmq::send_flags::none : zmq::send_flags::sndmore;
    if (!RetryOnSignal([&] { return socket_.send(frame, more | zmq::send_flags::dontwait); })) {
      return false;
    }
  }
  return true;
} catch (const zmq::error_t& error) {
  if (error.num() != EHOSTUNREACH) throw;
  return false;
}

std::optional<Frames> Socket::Receive(double seconds, int wake_fd) {
  std::array<zmq_pollitem_t, 2> items = {
      {{socket_.handle(), 0, ZMQ_POLLIN, 0}, {nullptr, wake_fd, ZMQ_POLLIN, 0}}};
  const auto milliseconds = static_cast<long>(std::ceil(std::max(seconds, 0.0) * 1000));
  if (zmq_poll(items.data(), wake_fd < 0 ? 1 : 2, milliseconds) <= 0 || items[0].revents == 0) {
    return std::nullopt;
  }
  Frames frames;
  do {
    zmq::message_t& frame = frames.emplace_back();
    if (!RetryOnSignal([&] { return socket_.recv(frame, zmq::recv_flags::dontwait); })) {
      return std::nullopt;
    }
  } while (frames.back().more());
  return frames;
}

zmq::message_t SharedFrame(std::shared_ptr<const std::string> bytes) {
  using Owner = std::shared_ptr<const std::string>;
  auto* owner = new Owner(std::move(bytes));
  return {const_cast<char*>((*owner)->data()), (*owner)->size(),
          [](void*, void* hint) { delete static_cast<Owner*>(hint); }, owner};
}

}  // namespace springbok
