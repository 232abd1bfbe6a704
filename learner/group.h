#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "learner/rendezvous.h"

namespace at {
class Tensor;
}

namespace springbok {

// What a collective throws when another learner has died or stays silent. The group is then of no
// more use.
struct GroupLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The learners of one run, over LibTorch's c10d. All must make the same calls in the same order.
class Group {
 public:
  // Called often during a wait. An error ends it.
  using Watch = std::function<absl::Status()>;

  static absl::StatusOr<std::unique_ptr<Group>> Join(const GroupOptions& options,
                                                     const std::string& own_address, Watch watch);
  ~Group();

  int rank() const { return options_.rank; }
  int size() const { return options_.size; }
  const std::string& own_address() const { return own_address_; }
  // Spent in collectives, waiting for slower ranks included.
  double seconds() const { return seconds_; }

  // In place. On a GPU this is NCCL, and is only queued.
  void Sum(const at::Tensor& tensor);
  // Every rank's bytes, by rank.
  std::vector<std::string> Exchange(const std::string& own);
  // Rank 0's bytes.
  std::string Broadcast(std::string bytes);

 private:
  struct Backends;

  Group(GroupOptions options, std::string own_address, Watch watch,
        std::unique_ptr<Backends> backends);
  template <typename Start>
  void Run(const Start& start);
  std::vector<std::string> Gather(const std::string& own, size_t size);

  GroupOptions options_;
  std::string own_address_;
  Watch watch_;
  std::unique_ptr<Backends> backends_;
  double seconds_ = 0;
  bool lost_ = false;
};

}  // namespace springbok
