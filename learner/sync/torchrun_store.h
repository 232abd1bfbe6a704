#pragma once

#include <memory>
#include <optional>
#include <string>

#include "learner/sync/rendezvous.h"

namespace c10d {
class TCPStore;
}

namespace springbok {

// The key-value store that torchrun's agent serves at the rendezvous. Anyone can read it, so it is
// given nothing but the first learner's address. Failures throw.
class TorchrunStore {
 public:
  explicit TorchrunStore(const GroupOptions& options);

  void Post(const std::string& address) const;
  // Nothing until that has been posted.
  std::optional<std::string> Read() const;

 private:
  std::string key_;
  std::shared_ptr<c10d::TCPStore> store_;
};

}  // namespace springbok
