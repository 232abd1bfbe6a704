#include "common/socket.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <utility>

#include "absl/strings/numbers.h"
#include "common/clock.h"
#include "common/machine.h"
#include "common/network.h"

namespace springbok {
namespace {

// A listening socket shares its connections among a thread for each core, up to so many. They do
// the encrypting and decrypting.
constexpr int kMostSocketThreads = 32;
// A cluster's actors all connect at once. ZeroMQ's 100 would turn most of them away.
constexpr int kWaitingConnections = 4096;
// Credits keep far fewer messages than this in flight.
constexpr int kHighWaterMark = 64;
// A connection whose data goes unacknowledged for this long is dropped and made anew. TCP by itself
// would retry ever more rarely, and so notice a mended network only minutes later.
constexpr int kUnacknowledgedMilliseconds = 15000;
constexpr int kConnectMilliseconds = 3000;
constexpr const char* kEvents = "inproc://events";
constexpr int kLingerMilliseconds = 500;
constexpr int kHangUpsToJudge = 5;
// Hang-ups count as one series only if they are this close. Those further apart are handshakes that
// timed out because the learner is not ready.
constexpr double kQuickSuccessionSeconds = 10;

// ZeroMQ binds to addresses and interface names, but does not look host names up.
std::string Resolve(const std::string& address) {
  const HostPort named = HostPort::Of(address);
  return HostPort{ResolveHost(named.host).value_or(named.host), named.port}.ToString();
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

// Empty if no message is waiting.
Frames TakeFrames(zmq::socket_t& socket) {
  Frames frames;
  do {
    zmq::message_t& frame = frames.emplace_back();
    if (!RetryOnSignal([&] { return socket.recv(frame, zmq::recv_flags::dontwait); })) return {};
  } while (frames.back().more());
  return frames;
}

// Whether what listens there opens a connection with the first byte of ZeroMQ's greeting.
bool Greets(zmq::context_t& context, const std::string& address) {
  zmq::socket_t call(context, zmq::socket_type::stream);
  call.set(zmq::sockopt::linger, 0);
  call.set(zmq::sockopt::ipv6, address.starts_with('['));
  call.connect("tcp://" + address);
  // Each message names the connection first. An empty one says that it was made, or lost.
  for (int message = 0; message < 2; ++message) {
    zmq_pollitem_t item = {call.handle(), 0, ZMQ_POLLIN, 0};
    if (zmq_poll(&item, 1, kConnectMilliseconds) <= 0) return false;
    const Frames frames = TakeFrames(call);
    if (frames.size() == 2 && frames[1].to_string_view().starts_with('\xff')) return true;
  }
  return false;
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

Frames FramesOf(std::initializer_list<std::string_view> parts) {
  Frames frames;
  for (const std::string_view part : parts) frames.emplace_back(part.data(), part.size());
  return frames;
}

Socket::Socket(zmq::socket_type type, const std::string& address, const SocketUse& use)
    : context_(type == zmq::socket_type::router ? std::min(UsableCores(), kMostSocketThreads) : 1),
      socket_(context_, type),
      events_(context_, zmq::socket_type::pair),
      authenticator_(context_, zmq::socket_type::rep) {
  events_.set(zmq::sockopt::linger, 0);
  authenticator_.set(zmq::sockopt::linger, 0);
  zmq_socket_monitor(socket_.handle(), kEvents,
                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                         ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_SUCCEEDED |
                         ZMQ_EVENT_DISCONNECTED);
  events_.connect(kEvents);
  if (use.drops_stalled) socket_.set(zmq::sockopt::tcp_maxrt, kUnacknowledgedMilliseconds);
  socket_.set(zmq::sockopt::connect_timeout, kConnectMilliseconds);
  socket_.set(zmq::sockopt::linger, kLingerMilliseconds);
  socket_.set(zmq::sockopt::sndhwm, kHighWaterMark);
  socket_.set(zmq::sockopt::rcvhwm, kHighWaterMark);
  socket_.set(zmq::sockopt::maxmsgsize, kMaxMessageBytes);
  socket_.set(zmq::sockopt::ipv6, address.starts_with('['));
  socket_.set(zmq::sockopt::tcp_keepalive, 1);
  socket_.set(zmq::sockopt::tcp_keepalive_idle, 10);
  socket_.set(zmq::sockopt::tcp_keepalive_intvl, 5);
}

// Stops the monitor first. ZeroMQ's thread would wait for ever to report an event to a closed
// socket.
Socket::~Socket() { zmq_socket_monitor(socket_.handle(), nullptr, 0); }

absl::StatusOr<std::unique_ptr<Socket>> Socket::Listen(const std::string& address,
                                                       const std::optional<Keys>& keys,
                                                       const SocketUse& use) try {
  std::unique_ptr<Socket> socket(new Socket(zmq::socket_type::router, address, use));
  socket->socket_.set(zmq::sockopt::router_mandatory, true);
  socket->socket_.set(zmq::sockopt::backlog, kWaitingConnections);
  if (keys) {
    // Without this handler, CURVE lets in any client that knows our public key.
    socket->authenticator_.bind("inproc://zeromq.zap.01");
    socket->admitted_key_.resize(32);
    zmq_z85_decode(reinterpret_cast<uint8_t*>(socket->admitted_key_.data()),
                   keys->actor_public.c_str());
    socket->socket_.set(zmq::sockopt::curve_server, true);
    socket->socket_.set(zmq::sockopt::curve_secretkey, keys->learner_secret);
  }
  socket->socket_.bind("tcp://" + Resolve(address));
  return socket;
} catch (const zmq::error_t& error) {
  const bool foreign = error.num() == ENODEV || error.num() == EADDRNOTAVAIL;
  return BadInput("cannot listen on --", use.flag, "=", address, ": ",
                  error.num() == EADDRINUSE ? "the port is already in use"
                  : foreign                 ? "it is not an address of this machine"
                                            : error.what());
}

absl::StatusOr<std::unique_ptr<Socket>> Socket::Connect(const std::string& address,
                                                        const std::optional<Keys>& keys,
                                                        const SocketUse& use) try {
  std::unique_ptr<Socket> socket(new Socket(zmq::socket_type::dealer, address, use));
  // Keep the queue short, so that few messages wait for a learner that is not there. ZMQ_IMMEDIATE
  // would queue none, but it also discards a learner's last messages, such as that the run is done.
  socket->socket_.set(zmq::sockopt::sndhwm, kHighWaterMark / 8);
  if (keys) {
    socket->socket_.set(zmq::sockopt::curve_serverkey, keys->learner_public);
    socket->socket_.set(zmq::sockopt::curve_publickey, keys->actor_public);
    socket->socket_.set(zmq::sockopt::curve_secretkey, keys->actor_secret);
  }
  socket->socket_.connect("tcp://" + address);
  socket->dialled_ = address;
  return socket;
} catch (const zmq::error_t& error) {
  return BadInput("cannot connect to --", use.flag, "=", address, ": ", error.what());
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
  std::array<zmq_pollitem_t, 4> items = {{{socket_.handle(), 0, ZMQ_POLLIN, 0},
                                          {events_.handle(), 0, ZMQ_POLLIN, 0},
                                          {authenticator_.handle(), 0, ZMQ_POLLIN, 0},
                                          {nullptr, wake_fd, ZMQ_POLLIN, 0}}};
  for (const double deadline = Now() + seconds;;) {
    const auto milliseconds = static_cast<long>(std::ceil(std::max(deadline - Now(), 0.0) * 1000));
    if (zmq_poll(items.data(), wake_fd < 0 ? 3 : 4, milliseconds) <= 0) return std::nullopt;
    if (items[1].revents != 0) NoteEvents();
    if (items[2].revents != 0) Authenticate();
    if (items[0].revents != 0) {
      if (Frames frames = TakeFrames(socket_); !frames.empty()) return frames;
    }
    if (items[3].revents != 0 || (milliseconds == 0 && seconds > 0)) return std::nullopt;
  }
}

void Socket::NoteEvents() {
  for (Frames frames; !(frames = TakeFrames(events_)).empty();) {
    uint16_t event = 0;
    std::memcpy(&event, frames[0].data(), sizeof event);
    if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
      hang_ups_ = 0;
      greeted_ = false;
      was_connected_ = true;
    } else if (event == ZMQ_EVENT_DISCONNECTED) {
      was_disconnected_ = was_connected_;
    } else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL) {
      if (Now() - std::exchange(hung_up_at_, Now()) > kQuickSuccessionSeconds) hang_ups_ = 0;
      ++hang_ups_;
    } else {
      ++refusals_;
    }
  }
  if (!dialled_.empty() && hang_ups_ >= kHangUpsToJudge) JudgeHangUps();
}

// Decides whether repeated hang-ups mean a key mismatch. A learner closes the connection with no
// error on a wrong key, and on a missing one if it reads our ZeroMQ greeting before it has sent all
// of its own. A tunnel or proxy with no learner behind it closes it too, but sends no greeting. So
// a refusal is counted when two probes in a row get a greeting. One is not enough, as the learner
// may have started since the hang-ups.
void Socket::JudgeHangUps() {
  hang_ups_ = 0;
  const bool greeted_before = std::exchange(greeted_, Greets(context_, dialled_));
  refusals_ += greeted_before && greeted_;
}

// Answers an authentication request, as ZeroMQ's RFC 27 defines it.
void Socket::Authenticate() {
  const Frames request = TakeFrames(authenticator_);
  if (request.empty()) return;
  const bool known = request.size() == 7 && request[6].to_string_view() == admitted_key_;
  const std::array<std::string_view, 6> reply = {
      "1.0", request[1].to_string_view(), known ? "200" : "400", "", "", ""};
  for (const std::string_view& part : reply) {
    const auto more = &part == &reply.back() ? zmq::send_flags::none : zmq::send_flags::sndmore;
    RetryOnSignal([&] { return authenticator_.send(zmq::buffer(part), more); });
  }
}

zmq::message_t SharedFrame(std::shared_ptr<const std::string> bytes) {
  using Owner = std::shared_ptr<const std::string>;
  auto* owner = new Owner(std::move(bytes));
  return {const_cast<char*>((*owner)->data()), (*owner)->size(),
          [](void*, void* hint) { delete static_cast<Owner*>(hint); }, owner};
}

}  // namespace springbok
