#include "model/published_weights.h"

#include <mutex>

#include "model/parameters.h"
#include "model/staging.h"

namespace springbok {

struct PublishedWeights::State {
  std::mutex mutex;  // Guards all below.
  Parameters::Published tensors;
  bool expired = false;
  std::shared_ptr<const std::string> packed;
};

PublishedWeights::PublishedWeights(const Parameters& parameters, const Compute& compute,
                                   bool snapshot)
    : compute_(compute), snapshot_(snapshot), state_(std::make_unique<State>()) {
  state_->tensors = parameters.published();
  if (!snapshot) return;
  for (at::Tensor& tensor : state_->tensors) tensor = tensor.clone();
}

PublishedWeights::~PublishedWeights() = default;

void PublishedWeights::Expire() {
  if (snapshot_) return;
  const std::scoped_lock lock(state_->mutex);
  state_->expired = true;
}

std::shared_ptr<const std::string> PublishedWeights::Pack() {
  const std::scoped_lock lock(state_->mutex);
  if (state_->packed != nullptr || state_->expired) return state_->packed;
  const UrgentStream stream(compute_);  // The copy must not wait behind queued updates.
  Parameters::Published host = state_->tensors;
  if (compute_.device_path) {
    for (at::Tensor& tensor : host)
      tensor = HostTensor(compute_, tensor.sizes(), tensor.scalar_type())
                   .copy_(tensor, /*non_blocking=*/true);
    AwaitQueuedWork(compute_);
  }
  auto bytes = std::make_shared<std::string>();
  bytes->reserve(host[0].nbytes() + host[1].nbytes());
  for (const at::Tensor& tensor : host)
    bytes->append(static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes());
  return state_->packed = std::move(bytes);
}

bool PublishedWeights::CopyTo(Parameters& other) {
  const std::scoped_lock lock(state_->mutex);
  if (state_->expired) return false;
  other.Load(state_->tensors);
  AwaitQueuedWork(compute_);  // Once this object is gone, another stream may reuse its memory.
  return true;
}

}  // namespace springbok
