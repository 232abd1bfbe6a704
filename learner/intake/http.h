#pragma once

#include <memory>
#include <string>

#include "common/network.h"
#include "learner/intake/monitor.h"

namespace springbok {

// Serves /healthz, /readyz, /metrics and /status on a thread of its own. The monitor must outlive
// it.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const HostPort& address,
                                                           const Monitor& monitor);
  virtual ~HttpServer() = default;
  virtual int port() const = 0;
};

}  // namespace springbok
