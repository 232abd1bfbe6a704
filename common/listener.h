// Plain TCP ports.
#pragma once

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

struct Listener {
  Descriptor socket;
  int port = 0;
};

// Listens on that address alone. Port 0 picks a free one. An error's message is just the cause.
absl::StatusOr<Listener> ListenOn(const HostPort& address);

// A loopback port that was free a moment ago.
absl::StatusOr<int> FreePort();

}  // namespace springbok
