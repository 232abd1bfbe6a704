#include "common/network.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <memory>
#include <random>
#include <vector>

namespace springbok {
namespace {

using Found = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Found Find(const HostPort& address) {
  addrinfo* found = nullptr;
  for (const int family : {AF_INET, AF_INET6}) {
    const addrinfo hints = {
        .ai_flags = AI_PASSIVE, .ai_family = family, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(address.host == "*" ? nullptr : address.host.c_str(),
                    absl::StrCat(address.port).c_str(), &hints, &found) == 0) {
      break;
    }
  }
  return {found, freeaddrinfo};
}

std::string Numeric(const sockaddr* address) {
  std::array<char, NI_MAXHOST> host = {};
  getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
              host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

struct Interface {
  std::string name;
  int family = 0;
  std::string address;
};

// Lists the network interfaces, with an entry for each address of each.
std::vector<Interface> Interfaces() {
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(all, freeifaddrs);
  std::vector<Interface> found;
  for (const ifaddrs* it = all; it != nullptr; it = it->ifa_next) {
    const int family = it->ifa_addr != nullptr ? it->ifa_addr->sa_family : AF_UNSPEC;
    if (family == AF_INET || family == AF_INET6)
      found.push_back({it->ifa_name, family, Numeric(it->ifa_addr)});
  }
  return found;
}

// Returns a connected socket, or a closed descriptor if it cannot connect.
Descriptor ConnectTo(const HostPort& address, int type) {
  const Found found = Find(address);
  if (found == nullptr) return Descriptor();
  Descriptor link(socket(found->ai_family, type | SOCK_CLOEXEC, 0));
  // Time out, since connecting to an address that no host has would block for two minutes.
  const timeval timeout = {.tv_sec = 3};
  setsockopt(link.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  return connect(link.get(), found->ai_addr, found->ai_addrlen) == 0 ? std::move(link)
                                                                     : Descriptor();
}

}  // namespace

HostPort HostPort::Of(const std::string& address) {
  const size_t colon = address.rfind(':');
  const size_t bracket = address.starts_with('[') ? 1 : 0;
  return {address.substr(bracket, colon - 2 * bracket), std::stoi(address.substr(colon + 1))};
}

std::string HostPort::ToString() const {
  return absl::StrCat(host.find(':') == std::string::npos ? host : "[" + host + "]", ":", port);
}

std::optional<std::string> ResolveHost(const std::string& host) {
  const Found found = Find({host, 0});
  return found ? std::optional(Numeric(found->ai_addr)) : std::nullopt;
}

std::optional<std::string> AddressOfInterface(const std::string& name) {
  for (const Interface& interface : Interfaces()) {
    if (interface.name == name && interface.family == AF_INET) return interface.address;
  }
  return std::nullopt;
}

std::optional<std::string> InterfaceWith(const std::string& address) {
  for (const Interface& interface : Interfaces()) {
    if (interface.address == address) return interface.name;
  }
  return std::nullopt;
}

std::optional<std::string> AddressTowards(const std::string& host) {
  const Descriptor link = ConnectTo({host, 9}, SOCK_DGRAM);
  sockaddr_in6 own = {};
  socklen_t size = sizeof own;
  if (getsockname(link.get(), reinterpret_cast<sockaddr*>(&own), &size) != 0) return std::nullopt;
  return Numeric(reinterpret_cast<sockaddr*>(&own));
}

bool IsLoopback(const std::string& host) {
  const std::string address = AddressOfInterface(host).value_or(ResolveHost(host).value_or(""));
  return address.starts_with("127.") || address == "::1";
}

bool IsThisMachine(const std::string& host) { return ListenOn({host, 0}).ok(); }

bool AcceptsConnections(const HostPort& address) {
  return ConnectTo(address, SOCK_STREAM).get() >= 0;
}

absl::StatusOr<Listener> ListenOn(const HostPort& address) {
  const Found found = Find(address);
  if (found == nullptr) return BadInput("no host has that name");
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

// Tries ports below the kernel's ephemeral range. A port in that range could be given to another
// socket before the caller uses it.
absl::StatusOr<int> FreePort() {
  constexpr unsigned kFirst = 15000;
  constexpr unsigned kPorts = 10000;
  static std::atomic<unsigned> next = std::random_device()() % kPorts;
  absl::StatusOr<Listener> listener;
  for (unsigned tried = 0; tried < kPorts; ++tried) {
    listener = ListenOn({"127.0.0.1", static_cast<int>(kFirst + next++ % kPorts)});
    if (listener.ok()) return listener->port;
  }
  return Failure("there is no free port: ", listener.status().message());
}

}  // namespace springbok
