#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "learner/backends.h"

namespace springbok {

c10::intrusive_ptr<c10d::Backend> MakeGloo(const c10::intrusive_ptr<c10d::Store>& store,
                                           const GroupOptions& options,
                                           const std::string& address) {
  using Gloo = c10d::ProcessGroupGloo;
  // Group times each collective itself, with a clock that stands still in a suspended process.
  const auto settings = Gloo::Options::create(std::chrono::hours(24 * 14));
  settings->devices.push_back(Gloo::createDeviceForHostname(address));
  settings->threads = 1;
  return c10::make_intrusive<Gloo>(store, options.rank, options.size, settings);
}

}  // namespace springbok
