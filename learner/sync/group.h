#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "gpu/reducer.h"
#include "learner/sync/meeting.h"
#include "learner/sync/ring.h"

namespace at {
class Tensor;
}

namespace springbok {

// What a collective throws when another learner has died or stays silent. The group is then of no
// more use.
struct GroupLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The learners of one run, and their collectives. All must make the same calls in the same order.
class Group {
 public:
  using ReducerFactory = std::function<std::unique_ptr<gpu::Reducer>()>;

  static absl::StatusOr<std::unique_ptr<Group>> Join(const GroupOptions& options,
                                                     const std::string& own_address, Watch watch);
  ~Group();

  int rank() const { return options_.rank; }
  int size() const { return options_.size; }
  const std::string& own_address() const { return own_address_; }
  // Spent in collectives, waiting for slower ranks included.
  double seconds() const { return seconds_; }
  // How sums travel, in words.
  std::string DescribeSums() const;

  // From now on sums go through NCCL, if every learner has a factory and the options allow it.
  void OfferNccl(const ReducerFactory& make);

  // In place, for contiguous float32; every learner gets the same bits. It waits for the result on
  // a GPU too, so that no optimizer step is ever queued behind a sum that may fail.
  void Sum(const at::Tensor& tensor);
  // Every rank's bytes, by rank.
  std::vector<std::string> Exchange(const std::string& own);
  // Rank 0's bytes.
  std::string Broadcast(std::string bytes);

 private:
  Group(GroupOptions options, std::string own_address, Watch watch)
      : options_(std::move(options)),
        own_address_(std::move(own_address)),
        watch_(std::move(watch)) {}

  // Calls `attempt`, which waits up to kPollSeconds, until it returns true.
  void Await(const std::function<bool()>& attempt, double timeout_seconds);
  void AwaitReducer(const std::function<void()>& begin, double timeout_seconds);
  [[noreturn]] void ThrowLost(const std::string& cause);
  void Send(std::string_view bytes);
  zmq::message_t Receive();
  void SumInRing(std::span<float> values);
  // The rank so many places before ours.
  int RankBefore(int places) const { return (rank() - places + size()) % size(); }

  GroupOptions options_;
  std::string own_address_;
  Watch watch_;
  bool on_one_machine_ = true;
  std::unique_ptr<Ring> ring_;  // Null once the group is lost.
  std::unique_ptr<gpu::Reducer> reducer_;
  bool nccl_withheld_ = false;
  double seconds_ = 0;
};

}  // namespace springbok
