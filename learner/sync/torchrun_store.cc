#include "learner/sync/torchrun_store.h"

#include <torch/csrc/distributed/c10d/TCPStore.hpp>

namespace springbok {

TorchrunStore::TorchrunStore(const GroupOptions& options)
    : key_("springbok/" + options.agent_attempt.value_or("")) {
  c10d::TCPStoreOptions settings;
  settings.port = options.rendezvous.port;
  settings.waitWorkers = false;
  store_ = std::make_shared<c10d::TCPStore>(options.rendezvous.host, settings);
}

void TorchrunStore::Post(const std::string& address) const {
  store_->set(key_, std::vector<uint8_t>(address.begin(), address.end()));
}

std::optional<std::string> TorchrunStore::Read() const {
  if (!store_->check({key_})) return std::nullopt;
  const std::vector<uint8_t> address = store_->get(key_);
  return std::string(address.begin(), address.end());
}

}  // namespace springbok
