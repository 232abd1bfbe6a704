#ifdef USE_C10D_NCCL

#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "learner/backends.h"

namespace springbok {

c10::intrusive_ptr<c10d::Backend> MakeNccl(const c10::intrusive_ptr<c10d::Store>& store,
                                           const GroupOptions& options) {
  const auto settings = c10d::ProcessGroupNCCL::Options::create();
  settings->timeout = Milliseconds(options.timeout_seconds);
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, options.rank, options.size, settings);
}

}  // namespace springbok

#endif
