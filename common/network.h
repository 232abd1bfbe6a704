// Hosts, addresses and plain TCP ports.
#pragma once

#include <optional>
#include <string>

#include "common/files.h"

namespace springbok {

struct HostPort {
  std::string host;  // An IPv6 one has no brackets. * is every address.
  int port = 0;

  // `address` has passed ValidateAddress.
  static HostPort Of(const std::string& address);
  std::string ToString() const;
};

// Looks up a host's numeric address, IPv4 if it has one. This and the next two return nothing if
// they fail.
std::optional<std::string> ResolveHost(const std::string& host);
std::optional<std::string> AddressOfInterface(const std::string& name);
// The address of this machine from which packets to `host` would leave. Sends none.
std::optional<std::string> AddressTowards(const std::string& host);

// The name of the interface that has this numeric address.
std::optional<std::string> InterfaceWith(const std::string& address);

bool IsLoopback(const std::string& host);
bool IsThisMachine(const std::string& host);
bool AcceptsConnections(const HostPort& address);

struct Listener {
  Descriptor socket;
  int port = 0;
};

// Listens on that address alone. Port 0 picks a free one. An error's message is just the cause.
absl::StatusOr<Listener> ListenOn(const HostPort& address);

// A loopback port that was free a moment ago. Each call gives a different one.
absl::StatusOr<int> FreePort();

}  // namespace springbok
