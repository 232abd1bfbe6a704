#include "common/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>

namespace springbok {

HostPort HostPort::Of(const std::string& address) {
  const size_t colon = address.rfind(':');
  const size_t bracket = address.starts_with('[') ? 1 : 0;
  return {address.substr(bracket, colon - 2 * bracket), std::stoi(address.substr(colon + 1))};
}

std::string HostPort::ToString() const {
  return absl::StrCat(host.find(':') == std::string::npos ? host : "[" + host + "]", ":", port);
}

absl::StatusOr<Listener> ListenOn(const HostPort& address) {
  const bool ipv6 = address.host.find(':') != std::string::npos;
  const addrinfo hints = {
      .ai_flags = AI_PASSIVE, .ai_family = ipv6 ? AF_INET6 : AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host == "*" ? nullptr : address.host.c_str(),
                  absl::StrCat(address.port).c_str(), &hints, &found) != 0) {
    return BadInput("no host has that name");
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  Listener listener = {Descriptor(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0))};
  const int fd = listener.socket.get();
  const int on = 1;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0) {
    return BadInput(errno == EADDRINUSE      ? "the port is already in use"
                    : errno == EADDRNOTAVAIL ? "it is not an address of this machine"
                                             : ErrnoText());
  }
  sockaddr_in6 bound = {};  // Both families keep their port in the same place.
  socklen_t size = sizeof bound;
  getsockname(fd, reinterpret_cast<sockaddr*>(&bound), &size);
  listener.port = ntohs(bound.sin6_port);
  return listener;
}

absl::StatusOr<int> FreePort() {
  const absl::StatusOr<Listener> listener = ListenOn({"127.0.0.1", 0});
  if (!listener.ok()) return Failure("there is no free port: ", listener.status().message());
  return listener->port;
}

}  // namespace springbok
