#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

#include "common/spec.h"
#include "common/status.h"
#include "store/progress.h"

namespace springbok {

struct ActorCounts {
  int connected = 0;
  int playing = 0;  // Those with a credit.
};

// Who the actors are, as the intake thread last saw them. Thread-safe.
class ActorRegistry {
 public:
  // Without a `spec`, the first actor's becomes the run's.
  explicit ActorRegistry(std::optional<Spec> spec) : spec_(std::move(spec)) {}

  // Returns the run's spec, which is `offered` if there was none.
  Spec AgreeOnSpec(const Spec& offered);
  std::optional<Spec> AwaitSpec(double seconds) const;

  void SetCounts(ActorCounts counts);
  ActorCounts counts() const;
  // This learner's actors. The list is up to a second old.
  void SetOwn(std::vector<ActorInfo> actors);
  std::vector<ActorInfo> own() const;
  // The ids of the other learners' actors.
  void SetRemoteIds(std::vector<int> ids);
  std::vector<int> remote_ids() const;

  // An actor has failed for good, and will not be started again. An OK status clears the record.
  void RecordGiveUp(absl::Status failure);
  // The failure of an actor that gave up, if none has delivered since and none is connected.
  absl::Status CheckAnyLeft() const;

 private:
  mutable std::mutex mutex_;  // Guards all below.
  mutable std::condition_variable spec_known_;
  std::optional<Spec> spec_;
  ActorCounts counts_;
  std::vector<ActorInfo> own_;
  std::vector<int> remote_ids_;
  absl::Status given_up_;
};

}  // namespace springbok
